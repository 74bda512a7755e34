import { z } from 'zod';
import type { Config } from '../../config/schema/config.ts';
import { type Client, hasRedirect } from '../clients/client.ts';
import type { Parameters } from '../endpoints/parameters.ts';
import { audienceOf } from '../grants/resource.ts';
import { OAuthError } from '../oauth-error.ts';
import { scopesIn } from '../scopes.ts';

/** RFC 7636 §4.2: a SHA-256 as base64url. */
const CHALLENGE = /^[\w-]{43}$/;

/** What a client asks a person for (RFC 6749 §4.1.1). Other parameters are ignored, OpenID's included. */
export const authorizationRequest = z.object({
  client: z.string(),
  redirectUri: z.string(),
  state: z.string().optional(),
  codeChallenge: z.string(),
  resource: z.string(),
  scopes: z.array(z.string()),
});

export type AuthorizationRequest = z.output<typeof authorizationRequest>;

/** Where the answer to a request goes. */
export type ReturnAddress = Pick<AuthorizationRequest, 'redirectUri' | 'state'>;

/** An error from here is shown to the person, because there is nowhere to send it. */
export function returnAddressOf(client: Client, parameters: Parameters): ReturnAddress {
  const only = client.redirectUris.length === 1 ? client.redirectUris[0] : undefined;
  const redirectUri = parameters.optional('redirect_uri') ?? only ?? parameters.required('redirect_uri');
  if (hasRedirect(client, redirectUri)) return { redirectUri, state: parameters.optional('state') };
  throw new OAuthError('invalid_redirect_uri', "The redirect_uri is not one of the client's.");
}

/** An error from here is for the client. */
export function termsOf(parameters: Parameters, { publicUrl, auth }: Pick<Config, 'auth' | 'publicUrl'>) {
  if (parameters.required('response_type') !== 'code') {
    throw new OAuthError('unsupported_response_type', 'The response_type must be code.');
  }
  const codeChallenge = parameters.required('code_challenge');
  if (parameters.required('code_challenge_method') !== 'S256' || !CHALLENGE.test(codeChallenge)) {
    throw new OAuthError('invalid_request', 'The code_challenge must be made with S256.');
  }
  const resource = audienceOf(publicUrl, parameters.all('resource'));
  if (parameters.all('prompt').includes('none'))
    throw new OAuthError('consent_required', 'Every request needs consent.');
  return { codeChallenge, resource, scopes: scopesIn(parameters.all('scope'), auth.scopes) };
}

/** The URL that takes a code or an error to the client. It names the issuer, as RFC 9207 asks. */
export function answerUrl({ redirectUri, state }: ReturnAddress, iss: string, answer: string | OAuthError): string {
  const outcome: Record<string, string> =
    typeof answer === 'string'
      ? { code: answer }
      : { error: answer.error, error_description: answer.error_description };
  const query = new URLSearchParams({ ...outcome, ...(state !== undefined && { state }), iss });
  return `${redirectUri}${redirectUri.includes('?') ? '&' : '?'}${query}`;
}
