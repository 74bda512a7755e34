import type { Caller, HeaderFields } from '../protocol/call.ts';

const MAX_MARGIN_MS = 60_000;

/** Both are in milliseconds since the epoch. */
export interface CredentialLifetime {
  readonly renewAt: number;
  readonly expiresAt: number;
}

export interface Credential extends CredentialLifetime {
  readonly token: string;
  readonly headers: HeaderFields;
  /** The id of the connected account that it is for. */
  readonly connection?: string;
}

/** Where one server's credentials come from. There is one kind for each `auth.type`. */
export interface Source {
  /** Whom the server sees: the gateway, the caller as the gateway asserts them, or the caller's own account. */
  readonly shows: 'gateway' | 'caller' | 'account';
  /** Callers with the same key share a credential. */
  keyOf(caller: Caller): object | string;
  /** `refused` is a token that the server has just turned down. Getting it back means that there is no better one. */
  obtain(caller: Caller, refused?: string): Promise<Credential>;
}

/** A token is renewed early, so that it does not expire on its way or on a server whose clock is ahead. */
export function lasting(ms: number): CredentialLifetime {
  const expiresAt = Date.now() + ms;
  return { expiresAt, renewAt: expiresAt - Math.min(ms / 2, MAX_MARGIN_MS) };
}

export function bearer(token: string, { renewAt, expiresAt }: CredentialLifetime): Credential {
  return { token, headers: { authorization: `Bearer ${token}` }, renewAt, expiresAt };
}

/** RFC 8707 §2. The query is left out, because some servers take a key there. */
export function canonicalUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return pathname === '/' ? origin : origin + pathname;
}
