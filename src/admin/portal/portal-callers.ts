import { LRUCache } from 'lru-cache';
import { callerOf } from '../../auth/caller.ts';
import type { Identity } from '../../oauth-server/login/identity.ts';
import { grantable } from '../../oauth-server/scopes.ts';
import type { Caller } from '../../protocol/call.ts';
import { ApiError } from '../api/api-error.ts';
import type { RouteInput } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import type { RouteSchema } from '../schemas/route-schema.ts';

/** What rules, revocations and audit records call the portal. */
const CLIENT = { id: 'portico-portal', name: 'Portico portal' };
const MAX_CALLERS = 1000;

export type Request = Pick<RouteInput<RouteSchema>, 'reply'>;

/** Makes the portal one more host of a signed-in person's, with the claims and scopes that a host's token would have. */
export class PortalCallers {
  /** What the rules say of a caller is remembered by the object, so a person's next request gets the same one. */
  private readonly callers: LRUCache<string, Caller>;

  constructor(private readonly parts: AdminParts) {
    this.callers = new LRUCache({ max: MAX_CALLERS, ttl: parts.config.auth.lifetimes.accessToken });
  }

  async person({ reply }: Request): Promise<Identity> {
    const person = await this.parts.signIn.confirmedPerson(reply.request);
    if (!person) throw new ApiError(401, 'Sign in first.');
    return person;
  }

  /** The caller has `auth.scopes` and `moreScopes`, as far as `auth.grants` lets the person have them. */
  async caller(request: Request, moreScopes: readonly string[] = []): Promise<Caller> {
    const { config, auth } = this.parts;
    const person = await this.person(request);
    const { issuer, subject, email } = person;
    const claims = {
      ...person.claims,
      iss: config.publicUrl,
      idp: issuer === config.publicUrl ? undefined : issuer,
      sub: subject,
      email,
      client_id: CLIENT.id,
      client_name: CLIENT.name,
      scope: grantable([...config.auth.scopes, ...moreScopes], person, CLIENT, config.auth).join(' '),
    };
    // Private lists are cached by token, so this text stands in for one, and no two people may have the same.
    const token = JSON.stringify(claims);
    let caller = this.callers.get(token);
    if (!caller) {
      caller = callerOf({ issuer, trustEmail: true }, JSON.parse(token), token, Infinity) as Caller;
      this.callers.set(token, caller);
    }
    if (auth.revocations.matches(caller)) throw new ApiError(403, "The portal's access was revoked.");
    return caller;
  }
}
