import type { Caller } from '../../protocol/call.ts';
import { callerOf } from '../caller.ts';
import { EVERY_ENDPOINT } from '../resources.ts';
import type { TokenAcceptance } from '../tokens/verdict.ts';

/** Tells a key from other tokens, and lets secret scanners find one. */
export const KEY_PREFIX = 'portico_key_';

export interface ApiKey {
  readonly id: string;
  readonly name: string;
  readonly groups: readonly string[];
  readonly scopes: readonly string[];
  /** The only endpoint that it opens: a slug, or the empty string for `/mcp`. Absent: all of them. */
  readonly endpoint?: string | undefined;
  readonly createdBy?: string | undefined;
  readonly createdAt: string;
  readonly expiresAt: string;
}

export type KeyRequest = Omit<ApiKey, 'id' | 'createdAt' | 'expiresAt'> & { readonly ttlMs: number };

/** A key holds 256 random bits, so a plain SHA-256 cannot be reversed. */
export type StoredKey = ApiKey & { readonly hash: string };

/** Keys with one name are one caller, so a job keeps its limits and sessions when its key is replaced. */
export function acceptanceOf(key: ApiKey, token: string, publicUrl: string): TokenAcceptance {
  const subject = `key:${key.name}`;
  const until = Date.parse(key.expiresAt);
  // A subject that is its own client is a machine.
  const claims = {
    iss: publicUrl,
    sub: subject,
    client_id: subject,
    jti: key.id,
    groups: key.groups,
    scope: key.scopes.join(' '),
  };
  const caller = callerOf({ issuer: publicUrl, trustEmail: false }, claims, token, until) as Caller;
  return { caller, endpoints: [key.endpoint ?? EVERY_ENDPOINT], until };
}
