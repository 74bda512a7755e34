import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import { createLocalJWKSet } from 'jose/jwks/local';
import { jwtVerify } from 'jose/jwt/verify';
import { type Keys, randomId } from '../../state/keys.ts';
import type { Claims } from '../caller.ts';
import { SigningKeys } from './signing-keys.ts';

export interface TokenOrder {
  subject: string;
  /** An endpoint's URL, or `publicUrl` for all of them. */
  audience: string;
  scopes: Iterable<string>;
  ttlMs: number;
  /** A machine's subject is its client. */
  client?: string | undefined;
  /** `email` must be vouched for. `idp` names the provider where the person signed in, and `sid` the grant. */
  claims?: Claims | undefined;
}

const TYPE = 'at+jwt';
const MAX_MARGIN_SECONDS = 10;

/**
 * How long a grant's token outlasts its `expires_in`. The client counts from when the reply arrives, and `exp`
 * is rounded down. Python's client refreshes only by its own clock, and answers an early 401 by opening a browser.
 */
function marginSeconds(ttlMs: number): number {
  return Math.min(MAX_MARGIN_SECONDS, Math.floor(ttlMs / 1000 / 5));
}

/** The access tokens that the gateway itself issues (RFC 9068). */
export class OwnTokens {
  readonly keys: SigningKeys;
  readonly getKey: JWTVerifyGetKey;

  constructor(
    private readonly publicUrl: string,
    keys: Pick<Keys, 'derive'>,
  ) {
    this.keys = new SigningKeys(keys, 'access-token');
    this.getKey = createLocalJWKSet({ keys: this.keys.publicJwks });
  }

  issue({ subject, audience, scopes, ttlMs, client, claims }: TokenOrder): Promise<string> {
    const now = Date.now();
    const registered = {
      iss: this.publicUrl,
      sub: subject,
      aud: audience,
      iat: Math.floor(now / 1000),
      exp: Math.floor(now / 1000) + Math.ceil(ttlMs / 1000) + (claims?.sid === undefined ? 0 : marginSeconds(ttlMs)),
      jti: randomId(),
      client_id: client,
      scope: [...scopes].join(' ') || undefined,
    };
    return this.keys.sign({ ...claims, ...registered }, TYPE);
  }

  /** The claims of an unexpired token of ours, whatever its audience. */
  async verify(token: string): Promise<JWTPayload | undefined> {
    const verified = await jwtVerify(token, this.getKey, { issuer: this.publicUrl, typ: TYPE }).catch(() => undefined);
    return verified?.payload;
  }
}
