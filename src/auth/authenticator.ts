import type { Caller } from '../protocol/call.ts';
import type { Fault } from '../protocol/errors.ts';
import { SingleFlight } from '../runtime/single-flight.ts';
import type { Challenges } from './challenges.ts';
import type { FailureLimit } from './failure-limit.ts';
import type { AuthMetrics } from './metrics.ts';
import { EVERY_ENDPOINT } from './resources.ts';
import type { RevocationList } from './revocations/revocation-list.ts';
import { TokenRejection } from './tokens/token-rejection.ts';
import type { TokenAcceptance, TokenVerdict } from './tokens/verdict.ts';
import { VerdictCache } from './tokens/verdict-cache.ts';
import type { Verifier } from './tokens/verifier.ts';

export interface AuthenticatorParts {
  admissions: VerdictCache<TokenAcceptance>;
  verifier: Verifier;
  revocations: RevocationList;
  failures: FailureLimit;
  challenges: Challenges;
  metrics: AuthMetrics;
}

const BEARER_SCHEME = /^bearer(\s|$)/i;
/** RFC 6750 §2.1 is narrower, but some issuers' opaque tokens hold `!`, `|` or `:`. A comma means two headers. */
const BEARER_TOKEN = /^bearer +([!-+\--~]+)$/i;
const REJECTION_CACHE_MS = 5000;

/** Turns an `Authorization` header into a caller, or into the fault that answers it. */
export class Authenticator {
  /** Rejected tokens have a cache of their own, so that a flood of them cannot evict accepted ones. */
  private readonly rejections = new VerdictCache<TokenRejection>(1000, 2 ** 21, REJECTION_CACHE_MS);
  private readonly pending = new SingleFlight<TokenVerdict>();

  constructor(private readonly parts: AuthenticatorParts) {}

  /** Synchronous for a token that was admitted before. `endpoint` is a slug, or the empty string for `/mcp`. */
  authenticate(header: string | undefined, endpoint: string, address: string): Caller | Promise<Caller> {
    if (header === undefined) throw this.refuse(new TokenRejection('missing'), endpoint);
    const known = this.parts.admissions.get(header);
    if (known === undefined || known.until <= Date.now()) return this.check(header, endpoint, address, known);
    this.parts.metrics.cached++;
    return this.admit(known, endpoint);
  }

  private admit({ caller, endpoints }: TokenAcceptance, endpoint: string): Caller {
    const opens = endpoints.includes(endpoint) || endpoints.includes(EVERY_ENDPOINT);
    if (!opens) throw this.refuse(new TokenRejection('wrong_audience'), endpoint);
    if (this.parts.revocations.matches(caller)) throw this.refuse(new TokenRejection('revoked'), endpoint);
    return caller;
  }

  private async check(header: string, endpoint: string, address: string, expired?: TokenAcceptance): Promise<Caller> {
    const verify = () => this.verify(header, address, expired);
    const verdict = this.rejections.get(header) ?? (await this.pending.run(header, verify));
    if (!(verdict instanceof TokenRejection)) return this.admit(verdict, endpoint);
    // A token that was good once comes from a host that needs its 401 in order to refresh.
    const tooMany = verdict.isUnrecognised && !expired && (await this.parts.failures.count(address));
    if (!tooMany) throw this.refuse(verdict, endpoint);
    this.parts.metrics.refused('too_many_failures');
    throw tooMany;
  }

  private async verify(header: string, address: string, expired?: TokenAcceptance): Promise<TokenVerdict> {
    const { verifier, failures, admissions, metrics } = this.parts;
    const token = BEARER_TOKEN.exec(header)?.[1];
    // RFC 6750 §3.1: another scheme counts as no credentials at all.
    if (token === undefined) return new TokenRejection(BEARER_SCHEME.test(header) ? 'malformed' : 'missing');
    const verdict = await metrics.check(
      verifier.verify(token, (ask) => (expired ? ask() : failures.pace(address, ask))),
    );
    if (verdict instanceof TokenRejection) this.rejections.set(header, verdict);
    else admissions.set(header, verdict);
    return verdict;
  }

  private refuse(refusal: TokenRejection, endpoint: string): Fault {
    this.parts.metrics.refused(refusal.reason);
    return this.parts.challenges.fault(refusal, endpoint);
  }
}
