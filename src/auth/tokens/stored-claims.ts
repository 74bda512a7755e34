import { z } from 'zod';
import { randomId } from '../../state/keys.ts';
import type { Vault } from '../../state/vault.ts';
import type { Claims } from '../caller.ts';

/** With the longest client id beside them, claims of this size still leave a token within nginx's 8 KB header line. */
const MAX_CLAIMS_BYTES = 3000;
/** For replicas whose clocks are behind. */
const MARGIN_MS = 5 * 60_000;
const PREFIX = 'token-claims:';

const claimsRecord = z.record(z.string(), z.unknown());

/**
 * Claims that would make one of the gateway's tokens too long for a proxy, such as hundreds of groups. They are kept in
 * the store, and the token's `_claim_names` gives the record's id for each. A replica reads it once for each token.
 */
export class StoredClaims {
  constructor(private readonly vault: Vault) {}

  /** What to put in a token for these claims: themselves, or a reference to them. */
  async fit(claims: Claims, ttlMs: number): Promise<Claims> {
    const text = JSON.stringify(claims);
    if (Buffer.byteLength(text) <= MAX_CLAIMS_BYTES) return claims;
    const id = randomId();
    await this.vault.put(PREFIX + id, text, ttlMs + MARGIN_MS);
    return { _claim_names: Object.fromEntries(['groups', ...Object.keys(claims)].map((name) => [name, id])) };
  }

  /** A verified token's claims, with the stored ones. `undefined` when the store no longer has them. */
  async resolve({ _claim_names: names, ...claims }: Claims): Promise<Claims | undefined> {
    if (names === undefined) return claims;
    const stored = await this.vault.read(PREFIX + (names as Claims).groups, claimsRecord);
    return stored && { ...stored, ...claims };
  }
}
