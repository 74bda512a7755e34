import { type Content, html } from '../../pages/html.ts';
import { actions, csrfField, HOME, Notice, type Page, row } from '../../pages/page.ts';
import { type Client, destinationOf } from '../clients/client.ts';
import { CODE_MINUTES } from '../login/one-time-codes.ts';
import type { OAuthError } from '../oauth-error.ts';

export const EXPIRED = new Notice(
  400,
  'This sign-in has expired',
  'It took too long, was already finished, or began in another browser. Go back to where you started and try again.',
);

export const SIGNED_IN: Page = {
  title: 'This sign-in is finished',
  body: html`<p>You can close this page and go back to your application.</p>`,
};

/** What a client asks a person for. */
export interface ConsentRequest {
  client: Client;
  redirectUri: string;
  resource: string;
  scopes: readonly string[];
}

export interface Form {
  csrf: string;
  /** The host of the provider. Without one, the form takes a one-time code. */
  provider?: string | undefined;
  /** What the provider is asked for, beyond who the person is. */
  providerScopes?: readonly string[] | undefined;
  wrongCode?: boolean;
}

export function consentPage(
  { client, redirectUri, resource, scopes }: ConsentRequest,
  publicUrl: string,
  form: Form,
): Page {
  const everything = resource === publicUrl || resource === `${publicUrl}/mcp`;
  const body = html`<p>This application will be able to use tools and data in your name.</p>
<dl>
${row('Application', html`<bdi>${client.name}</bdi>`, provenanceOf(client))}
${row('Returns to', html`<strong>${placeOf(redirectUri)}</strong>`, redirectUri)}
${row('Endpoint', resource, everything && 'Every server that you may use.')}
${row('Scopes', scopes.length > 0 ? listOf(scopes) : 'No extra scopes')}
</dl>
<p class="warning">${cautionOf(redirectUri)}</p>
<form method="post">
${csrfField(form)}
${form.provider ? nextStep(form) : codeField(form)}
<div class="actions">
<button type="submit" class="primary" name="decision" value="allow">Allow</button>
<button type="submit" name="decision" value="deny" formnovalidate>Deny</button>
</div>
</form>`;
  return { title: `Allow access for ${client.name}?`, body, leavesSite: true, status: form.wrongCode ? 400 : 200 };
}

export function codePage(form: Form): Page {
  const body = html`<form method="post">
${csrfField(form)}
${codeField(form)}
<div class="actions"><button type="submit" class="primary">Sign in</button></div>
</form>`;
  return { title: 'Sign in', body, leavesSite: true, status: form.wrongCode ? 400 : 200 };
}

export function refusedRequestPage(
  { error, error_description }: OAuthError,
  back: string | undefined,
  publicUrl: string,
): Page {
  const body = html`<p>The application that sent you here made a request that this gateway cannot accept. Remove the
connection in that application and add it again. If that fails too, show this page to your administrator.</p>
<dl>${row('Error', html`<code>${error}</code>`, error_description)}</dl>
${actions([back ? [`Return to ${placeOf(back)}`, back] : [HOME.label, `${publicUrl}/${HOME.path}`]])}`;
  return { status: 400, title: 'This sign-in cannot start', body };
}

function nextStep({ provider, providerScopes = [] }: Form): Content {
  const asked = providerScopes.length > 0 && html` The gateway will ask it for ${listOf(providerScopes)}.`;
  return html`<p class="muted">Next, you will sign in at ${provider}.${asked}</p>`;
}

function listOf(scopes: readonly string[]): Content {
  return scopes.map((scope, index) => html`${index > 0 && ', '}<code>${scope}</code>`);
}

function codeField({ wrongCode }: Form): Content {
  const hint = html`Run <code>portico code</code> where the gateway runs, or look in the terminal of <code>portico serve</code>.`;
  const error = `That code is not valid. Each works once, within ${CODE_MINUTES} minutes.`;
  return html`<label for="code">One-time code</label>
<small id="hint">${hint}</small>
${wrongCode && html`<p id="error" class="error" role="alert">${error}</p>`}
<input id="code" name="code" type="text" required autocomplete="one-time-code" spellcheck="false" ${wrongCode && 'autofocus'}
aria-describedby="${wrongCode && 'error '}hint" aria-invalid="${String(Boolean(wrongCode))}">`;
}

function provenanceOf({ source, id }: Client): string {
  if (source === 'config') return 'Set up by your administrator.';
  return source === 'document'
    ? `Published by ${new URL(id).host}.`
    : 'It chose this name itself. No one has checked it.';
}

/** An app's URI is named by its scheme alone, since its "host" could be any site's name. */
function placeOf(uri: string): string {
  const { protocol, host } = new URL(uri);
  return /^https?:$/.test(protocol) ? host : `the app that opens ${protocol} links`;
}

function cautionOf(uri: string): string {
  return destinationOf(uri) === 'web'
    ? `Allow this only if you trust ${placeOf(uri)} and have just asked it to connect.`
    : 'Access goes to a program on this computer, and any program can use this name. Allow it only if you have just asked that program to connect.';
}
