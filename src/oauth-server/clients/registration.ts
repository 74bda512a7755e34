import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { digest } from '../../runtime/digest.ts';
import { OAuthError } from '../oauth-error.ts';
import { type Client, destinationOf } from './client.ts';

const PREFIX = 'dcr.';
const MAX_ID_LENGTH = 2000;
const MAX_NAME_LENGTH = 80;
const SECRET_METHODS = ['client_secret_basic', 'client_secret_post'];

const redirectUris = z
  .array(z.string().refine(destinationOf, "must be https, http on localhost, or an app's scheme, with no fragment"))
  .min(1);

export const clientName = z
  .string()
  .nullish()
  .transform((name) => name?.trim().slice(0, MAX_NAME_LENGTH) || 'An unnamed application');

export const registrationRequest = z.object({
  redirect_uris: redirectUris,
  client_name: clientName,
  token_endpoint_auth_method: z.string().nullish(),
});

/** A nonce, the name, the redirect URIs and, for a client with a secret, its hash. */
const contents = z.tuple([z.string(), clientName, redirectUris, z.base64url().length(43).optional()]);

/**
 * RFC 7591, with nothing stored: the id carries the metadata, so it outlives the store and every `secret`. It is not
 * signed, because anyone may register anything, and an id that was altered is simply another client's.
 */
export function register(body: unknown) {
  const { data, error } = registrationRequest.safeParse(body);
  if (error) {
    const [{ path, message }] = error.issues as [z.core.$ZodIssue];
    const code = path[0] === 'redirect_uris' ? 'invalid_redirect_uri' : 'invalid_client_metadata';
    throw new OAuthError(code, `${path.join('.') || 'The body'}: ${message}`);
  }
  // RFC 7591 §3.2.1 lets the server replace what was asked for.
  const method = SECRET_METHODS.find((known) => known === data.token_endpoint_auth_method) ?? 'none';
  const secret = method === 'none' ? undefined : randomBytes(32).toString('base64url');
  const fields = [randomBytes(9).toString('base64url'), data.client_name, data.redirect_uris];
  if (secret) fields.push(digest(secret));

  const id = PREFIX + Buffer.from(JSON.stringify(fields)).toString('base64url');
  if (id.length > MAX_ID_LENGTH) throw new OAuthError('invalid_redirect_uri', 'The redirect URIs are too long in all.');
  return {
    client_id: id,
    client_id_issued_at: Math.floor(Date.now() / 1000),
    ...(secret && { client_secret: secret, client_secret_expires_at: 0 }),
    ...data,
    token_endpoint_auth_method: method,
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
  };
}

export function registeredClient(id: string): Client | undefined {
  if (!id.startsWith(PREFIX) || id.length > MAX_ID_LENGTH) return undefined;
  try {
    const text = Buffer.from(id.slice(PREFIX.length), 'base64url').toString();
    const [, name, redirectUris, secretHash] = contents.parse(JSON.parse(text));
    return { id, source: 'registration', name, redirectUris, secretHash, public: !secretHash };
  } catch {
    return undefined;
  }
}
