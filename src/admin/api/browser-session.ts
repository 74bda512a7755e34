import type { IncomingHttpHeaders } from 'node:http';
import { callerOf } from '../../auth/caller.ts';
import type { People } from '../../config/schema/sign-in.ts';
import { isAmong } from '../../oauth-server/login/identity.ts';
import type { Caller } from '../../protocol/call.ts';
import type { AdminParts } from '../parts.ts';
import type { Role } from '../schemas/route-schema.ts';
import { Actor } from './actor.ts';
import type { Authenticate } from './api.ts';
import { ApiError, NO_ROUTE } from './api-error.ts';

/** Authentication on the public port, by the cookie of the gateway's own sign-in. No bearer token counts here. */
export function byBrowserSession({ config, signIn, registry }: AdminParts): Authenticate {
  const { access } = config.admin;
  const { origin } = new URL(config.publicUrl);

  return async (request) => {
    if (request.is404) throw new ApiError(404, NO_ROUTE);
    const person = await signIn.confirmedPerson(request);
    if (!person) throw new ApiError(401, 'Sign in first. Tokens and keys do not open this API.');
    if (!isFromOwnPage(request.method, request.headers, origin)) {
      throw new ApiError(403, `Only the gateway's own pages may send this, with the header "Origin: ${origin}".`);
    }

    const among = (people: People | undefined) =>
      access !== undefined && people !== undefined && isAmong(people, person);
    const owned = registry.servers().flatMap(({ name, entry }) => (among(entry.owners) ? name : []));
    const held = {
      admin: among(access?.admins),
      auditor: among(access?.auditors),
      owner: owned.length > 0,
      user: true,
    };
    const roles = (Object.keys(held) as Role[]).filter((role) => held[role]);
    const { issuer, subject, email, claims } = person;
    const caller = callerOf({ issuer, trustEmail: true }, { ...claims, sub: subject, email }, '', Infinity) as Caller;
    return new Actor(request, roles, caller, owned);
  };
}

/**
 * The defence against cross-site requests. Pages cannot set either header, and browsers send `Origin` with every
 * request that is not a GET. `SameSite` alone would trust other subdomains and ports.
 */
function isFromOwnPage(method: string, headers: IncomingHttpHeaders, own: string): boolean {
  const { origin, 'sec-fetch-site': site = 'none' } = headers;
  if (site !== 'same-origin' && site !== 'none') return false;
  return origin === undefined ? method === 'GET' : origin === own;
}
