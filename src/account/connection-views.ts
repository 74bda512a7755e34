import type { Account } from '../credentials/connect/connections.ts';
import { addressesOf } from '../credentials/sources/oauth/urls.ts';
import type { Person } from '../oauth-server/sign-in.ts';
import { html } from '../pages/html.ts';
import { csrfField, type Page, row } from '../pages/page.ts';

export interface Row {
  readonly server: string;
  readonly connection: Account | undefined;
  /** The person enters values, and does not sign in at the server. */
  readonly isPersonal: boolean;
}

/** `justConnected` comes from the URL, so it is shown only if that server really is connected. */
export function connectionsPage(person: Person, rows: readonly Row[], publicUrl: string, justConnected: unknown): Page {
  const done = rows.find(({ server, connection }) => connection && server === justConnected);
  const items = rows.map(({ server, connection, isPersonal }) => {
    const { page, disconnect } = addressesOf(publicUrl, server);
    const action = connection
      ? html`<form method="post" action="${disconnect}">${csrfField(person)}<button aria-label="Disconnect ${server}">Disconnect</button></form>`
      : html`<form method="post" action="${page}">${csrfField(person)}<button class="primary" aria-label="Connect ${server}">Connect</button></form>`;
    const change =
      connection &&
      isPersonal &&
      html`<small><a href="${page}" aria-label="Replace your values for ${server}">Replace your values</a></small>`;
    return html`<li><div><strong>${server}</strong>${statusOf(connection)}${change}</div>${action}</li>`;
  });
  return {
    title: done ? `${done.server} is connected` : 'Your connections',
    leavesSite: true,
    body: html`
<p>${done ? 'You can close this page and go back to your application.' : 'These servers need an account of your own. Applications that you allow on this gateway can use the ones that you connect.'}</p>
${rows.length > 0 ? html`<ul class="rows">${items}</ul>` : html`<p class="muted">There is nothing to connect yet. When a server needs your account, your application gives you a link.</p>`}
<small>Signed in as ${person.name}.</small>`,
  };
}

export function connectPage(person: Person, server: string, scopes: readonly string[], link: string): Page {
  return {
    title: scopes.length > 0 ? `Give ${server} more access` : `Connect ${server}`,
    leavesSite: true,
    body: html`
<p>Next you sign in at ${server}, which asks what to allow. Applications that you allow on this gateway can then act there as you.</p>
<dl>
${row('Server', server)}
${row('For', person.name)}
${scopes.length > 0 && row('Also needs', html`<code>${scopes.join(' ')}</code>`)}
</dl>
<form method="post" class="actions">${csrfField(person)}<input type="hidden" name="link" value="${link}"><button class="primary">Continue</button></form>`,
  };
}

function statusOf(connection: Account | undefined) {
  if (!connection) return html`<small>Not connected</small>`;
  const { connectedAt, grantedScopes: scopes = connection.scopes } = connection;
  const day = new Date(connectedAt).toISOString().slice(0, 10);
  return html`<small>Connected on ${day}</small>${scopes.length > 0 && html`<small><code>${scopes.join(' ')}</code></small>`}`;
}
