import type { Caller, HeaderFields } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';

const MAX_MARGIN_MS = 60_000;
/** How long a replica uses a person's credential without reading the store, in case it missed a change event. */
export const RECHECK_MS = 60_000;

/** Both are in milliseconds since the epoch. */
export interface CredentialLifetime {
  readonly renewAt: number;
  readonly expiresAt: number;
}

export interface Credential extends CredentialLifetime {
  readonly token: string;
  /** For a stdio server, these are the personal values to start it with. */
  readonly headers: HeaderFields;
  /** The id of the connected account that it is for. */
  readonly connection?: string;
  /** What the person entered, to be kept out of errors. */
  readonly personalValues?: Readonly<Record<string, string>>;
}

/** Where one server's credentials come from. There is one kind for each `auth.type`, and one for personal values. */
export interface Source {
  /** Whom the server sees: the gateway, the caller as the gateway asserts them, or the caller's own account. */
  readonly shows: 'gateway' | 'caller' | 'account';
  /** Callers with the same key share a credential. */
  keyOf(caller: Caller): object | string;
  /** `refused` is a token that the server has just turned down. Getting it back means that there is no better one. */
  obtain(caller: Caller, refused?: string): Promise<Credential>;
  /** Rewrites the errors of a call that carried one of its credentials. */
  explain?(sending: Promise<Message>, credential: Credential): Promise<Message>;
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
