import type { JWTPayload } from 'jose';
import type { IdentityEntry } from '../../config/schema/credentials.ts';
import { type Caller, NOBODY } from '../../protocol/call.ts';
import { randomId } from '../../state/keys.ts';
import { serviceUrls } from '../../upstream/openapi/service-urls.ts';
import type { UpstreamContext } from '../../upstream/upstream.ts';
import { bearer, canonicalUrl, lasting, type Source } from '../source.ts';

/** An issuer of its own, so that a server which trusts it does not also trust the gateway's access tokens. */
export const IDENTITY_PATH = '/identity';

export interface Signer {
  sign(claims: JWTPayload, typ: string): Promise<string>;
}

/** Signs a statement of who is calling, for one server. */
export function identitySource(auth: IdentityEntry, { entry, publicUrl }: UpstreamContext, signer: Signer): Source {
  const iss = publicUrl + IDENTITY_PATH;
  const audiences = auth.audience ? [auth.audience] : serviceUrls(entry).map(canonicalUrl);
  const aud = audiences.length === 1 ? audiences[0] : audiences;
  const header = auth.header.toLowerCase();
  return {
    shows: 'caller',
    // Two tokens of one person may differ in client, scopes and claims.
    keyOf: (caller) => caller,
    async obtain(caller) {
      const lifetime = lasting(auth.ttl);
      const times = { iat: Math.floor(Date.now() / 1000), exp: Math.ceil(lifetime.expiresAt / 1000) };
      const who = caller === NOBODY ? { sub: iss, idp: iss, machine: true } : claimsOf(caller, auth.claims);
      const token = await signer.sign({ ...who, iss, aud, ...times, jti: randomId() }, 'JWT');
      return header === 'authorization'
        ? bearer(token, lifetime)
        : { token, headers: { [header]: token }, ...lifetime };
    },
  };
}

function claimsOf(caller: Caller, copied: readonly string[]): JWTPayload {
  return {
    ...Object.fromEntries(copied.map((name) => [name, caller.claims[name]])),
    sub: caller.subject,
    idp: caller.issuer,
    email: caller.email,
    client_id: caller.client,
    scope: [...caller.scopes].join(' ') || undefined,
    machine: caller.machine || undefined,
  };
}
