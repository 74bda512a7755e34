import { createECDH } from 'node:crypto';
import type { JWK, JWTPayload } from 'jose';
import { SignJWT } from 'jose/jwt/sign';
import { digest } from '../../runtime/digest.ts';
import type { Keys } from '../../state/keys.ts';

const ALGORITHM = 'ES256';

/** One key pair for each secret, the same on every replica. The first signs, and all verify. */
export class SigningKeys {
  readonly privateJwks: JWK[];
  readonly publicJwks: JWK[];

  /** Each `purpose` has keys of its own, so a token of one kind never passes for another. */
  constructor(keys: Pick<Keys, 'derive'>, purpose: string) {
    this.privateJwks = keys.derive(`sign:${purpose}`).map(keyPairOf);
    this.publicJwks = this.privateJwks.map(({ d: _, ...jwk }) => jwk);
  }

  sign(claims: JWTPayload, typ: string): Promise<string> {
    const [key] = this.privateJwks as [JWK];
    return new SignJWT(claims).setProtectedHeader({ alg: ALGORITHM, typ, kid: key.kid }).sign(key);
  }
}

function keyPairOf(scalar: Buffer): JWK {
  const curve = createECDH('prime256v1');
  curve.setPrivateKey(scalar);
  // SEC 1 §2.3.3: one byte of format, then both coordinates.
  const point = curve.getPublicKey();
  const [x, y] = [point.toString('base64url', 1, 33), point.toString('base64url', 33)];
  const kid = digest(point, 12);
  return { kty: 'EC', crv: 'P-256', x, y, d: scalar.toString('base64url'), kid, alg: ALGORITHM, use: 'sig' };
}
