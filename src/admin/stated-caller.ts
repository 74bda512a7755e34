import { callerOf } from '../auth/caller.ts';
import type { Caller } from '../protocol/call.ts';
import type { Statement } from './schemas/access.ts';

/** The caller for a token with the stated claims, or `undefined` if they have no subject. */
export function statedCaller(stated: Statement, publicUrl: string): Caller | undefined {
  const { user, groups, scopes, client, claims } = stated;
  const email = user.includes('@') ? user : undefined;
  const usual = Object.entries({ sub: user, email, groups, client_id: client, scope: scopes?.join(' ') });
  const all = { ...Object.fromEntries(usual.filter(([, value]) => value !== undefined)), ...claims };
  const issuer = typeof all.iss === 'string' ? all.iss : publicUrl;
  return callerOf({ issuer, trustEmail: true }, all, '', Number.POSITIVE_INFINITY);
}
