import type { AuthConfig } from '../config/schema/auth.ts';
import type { Config } from '../config/schema/config.ts';
import type { Client } from './clients/client.ts';
import { type Identity, isAmong } from './login/identity.ts';

/** Hosts ask for these by habit. They get a refresh token anyway, and the gateway issues no ID tokens. */
const IGNORED = new Set(['', 'offline_access', 'openid', 'profile', 'email']);

/** The scopes in the values of a `scope` parameter, or `fallback` if they name none. */
export function scopesIn(values: readonly string[], fallback: readonly string[]): string[] {
  const meant = (scopes: readonly string[]) => [...new Set(scopes)].filter((scope) => !IGNORED.has(scope));
  const named = meant(values.flatMap((value) => value.split(/\s/)));
  return named.length > 0 ? named : meant(fallback);
}

/** Those of `wanted` that the operator lets this person have through this client. */
export function grantable(
  wanted: readonly string[],
  person: Identity,
  client: Pick<Client, 'id' | 'scopes'>,
  { grants, scopes: initial }: Pick<AuthConfig, 'grants' | 'scopes'>,
): string[] {
  return wanted.filter((scope) => {
    if (client.scopes && !client.scopes.includes(scope)) return false;
    if (!grants) return true;
    const entries = grants.filter(({ scopes }) => scopes.includes(scope));
    if (entries.length === 0) return initial.includes(scope);
    return entries.some(
      ({ scopes: _, clients, ...people }) =>
        (!clients || clients.includes(client.id)) && (Object.keys(people).length === 0 || isAmong(people, person)),
    );
  });
}

/** Scopes that rules rely on alone, though everyone who signs in at the provider can have them for the asking. */
export function unguardedScopes({ auth, rules }: Pick<Config, 'auth' | 'rules'>): string[] {
  if (!auth.login || auth.grants) return [];
  const relied = rules.flatMap(({ when, scopes = [] }) => (when ? [] : scopes));
  return [...new Set(relied)].filter((scope) => !auth.scopes.includes(scope));
}
