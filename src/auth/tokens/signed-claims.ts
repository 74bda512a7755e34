import type { JWTVerifyGetKey } from 'jose';
import { JWKSMultipleMatchingKeys } from 'jose/errors';
import { compactVerify } from 'jose/jws/compact/verify';
import { decodeJwt } from 'jose/jwt/decode';
import { Fault } from '../../protocol/errors.ts';
import type { Claims } from '../caller.ts';
import type { Attested } from './verdict.ts';

/** A JWT's claims, without checking its signature. `undefined` for an opaque token. */
export function unverifiedClaims(token: string): Claims | undefined {
  try {
    return decodeJwt(token);
  } catch {
    return undefined;
  }
}

/** A JWT's claims, if one of the keys signed it. A key set holds public keys only, which rules out `none` and HMAC. */
export async function signedClaims(token: string, getKey: JWTVerifyGetKey): Promise<Attested | undefined> {
  try {
    const { protectedHeader } = await compactVerify(token, getKey);
    return { token, claims: decodeJwt(token), type: protectedHeader.typ };
  } catch (error) {
    if (error instanceof Fault) throw error;
    if (!(error instanceof JWKSMultipleMatchingKeys)) return undefined;
    // The token names no key, and the issuer has several.
    for await (const key of error) {
      const attested = await signedClaims(token, () => key);
      if (attested) return attested;
    }
    return undefined;
  }
}
