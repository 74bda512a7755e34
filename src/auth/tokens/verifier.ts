import type { Config } from '../../config/schema/config.ts';
import { unavailable } from '../../protocol/errors.ts';
import { Introspection } from '../issuers/introspection.ts';
import { KeySet, type KeySetParts } from '../issuers/key-set.ts';
import { KEY_PREFIX } from '../keys/api-key.ts';
import type { ApiKeys } from '../keys/api-keys.ts';
import type { OwnTokens } from './own-tokens.ts';
import { signedClaims, unverifiedClaims } from './signed-claims.ts';
import type { StoredClaims } from './stored-claims.ts';
import { TokenRejection } from './token-rejection.ts';
import { type ClaimRequirements, evaluateClaims, type TokenVerdict } from './verdict.ts';

/** Runs a token lookup, such as an introspection request, when the limit on failed authentication allows it. */
export type Pace = <T>(ask: () => Promise<T | undefined>) => Promise<T | undefined>;

/** RFC 7662 makes `exp` optional, but streams must end some time. */
const ASSUMED_LIFE_S = 3600;

/** Verifies a token with its issuer's keys or by introspection, and then evaluates its claims. */
export class Verifier {
  readonly keySets = new Map<string, { requirements: ClaimRequirements; keys: KeySet }>();
  private readonly introspections: { requirements: ClaimRequirements; introspection: Introspection }[] = [];
  private readonly publicUrl: string;

  constructor(
    config: Pick<Config, 'auth' | 'publicUrl'>,
    private readonly own: OwnTokens,
    private readonly storedClaims: StoredClaims,
    private readonly apiKeys: ApiKeys,
    parts: KeySetParts,
  ) {
    this.publicUrl = config.publicUrl;
    for (const requirements of config.auth.issuers) {
      this.keySets.set(requirements.issuer, { requirements, keys: new KeySet(requirements, parts) });
      if (!requirements.introspection) continue;
      const introspection = new Introspection(requirements.issuer, requirements.introspection, parts.outbound);
      this.introspections.push({ requirements, introspection });
    }
  }

  /** Throws `unavailable` when the issuer is needed and cannot be reached. */
  async verify(token: string, pace: Pace): Promise<TokenVerdict> {
    if (token.startsWith(KEY_PREFIX)) return this.verifyKey(token, pace);
    const claimed = unverifiedClaims(token);
    if (!claimed) return this.introspect(token, pace);
    if (claimed.iss === this.publicUrl) return this.verifyOwn(token);
    const issuer = this.keySets.get(claimed.iss as string);
    if (!issuer) return new TokenRejection('unknown_issuer');
    const attested = await signedClaims(token, issuer.keys.getKey);
    return attested ? evaluateClaims(attested, issuer.requirements, this.publicUrl) : new TokenRejection('invalid');
  }

  close(): void {
    for (const { keys } of this.keySets.values()) keys.close();
  }

  private async verifyKey(key: string, pace: Pace): Promise<TokenVerdict> {
    const acceptance = this.apiKeys.accept(key) ?? (await pace(() => this.apiKeys.acceptAfterRefresh(key)));
    return acceptance ?? new TokenRejection('unknown_key');
  }

  /** A person is known by the provider where they signed in, so that equal subjects at two providers stay two people. */
  private async verifyOwn(token: string): Promise<TokenVerdict> {
    const attested = await signedClaims(token, this.own.getKey);
    if (!attested) return new TokenRejection('invalid');
    const claims = await this.storedClaims.resolve(attested.claims);
    if (!claims) return new TokenRejection('expired');
    const { idp } = claims;
    const issuer = typeof idp === 'string' ? idp : this.publicUrl;
    return evaluateClaims(
      { ...attested, claims },
      { issuer, require: {}, trustEmail: true, machine: false },
      this.publicUrl,
    );
  }

  /** The config lets at most one prefix match, so no issuer is shown another's token. */
  private async introspect(token: string, pace: Pace): Promise<TokenVerdict> {
    const owner = this.introspections.find(({ introspection }) => token.startsWith(introspection.entry.prefix));
    if (!owner) return new TokenRejection('invalid');
    const { requirements, introspection } = owner;
    const answer = await pace(() =>
      introspection.ask(token).catch((cause) => {
        throw unavailable("This token's issuer cannot be asked about it just now. Try again shortly.", cause, 5);
      }),
    );
    if (!answer) return new TokenRejection('invalid');

    const now = Date.now();
    const claims = { exp: now / 1000 + ASSUMED_LIFE_S, ...answer };
    const verdict = evaluateClaims({ token, claims, type: answer.token_type }, requirements, this.publicUrl, now);
    if (verdict instanceof TokenRejection) return verdict;
    return { ...verdict, until: Math.min(verdict.until, now + introspection.entry.cacheFor) };
  }
}
