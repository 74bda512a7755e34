import { Counter, Histogram, type Registry } from 'prom-client';
import { gauge, gaugeBy } from '../telemetry/metrics/gauges.ts';
import { type Reason, TokenRejection } from './tokens/token-rejection.ts';
import type { TokenVerdict } from './tokens/verdict.ts';

export interface AuthReadings {
  verdicts(): number;
  revocations(): number;
  /** Each configured issuer, with 1 if its keys were fetched at the last attempt. */
  issuers(): Iterable<[string, number]>;
}

export class AuthMetrics {
  /** Cache hits since the last scrape. A plain number, because it is counted on every call. */
  cached = 0;
  private readonly refusals: Counter<'reason'>;
  private readonly checks: Histogram<'outcome'>;

  constructor(registry: Registry, read: AuthReadings) {
    const named = (name: string, help: string) => ({ name: `portico_auth_${name}`, help, registers: [registry] });
    this.refusals = new Counter({
      ...named('refusals_total', 'Requests refused for their token, by reason.'),
      labelNames: ['reason'],
    });
    this.checks = new Histogram({
      ...named('check_duration_seconds', 'Checks of tokens that had no cached verdict.'),
      labelNames: ['outcome'],
      buckets: [0.001, 0.01, 0.1, 1, 10],
    });
    const hits: Counter = new Counter({
      ...named('cache_hits_total', 'Requests whose token had a cached verdict.'),
      collect: () => {
        hits.inc(this.cached);
        this.cached = 0;
      },
    });
    gauge(registry, 'portico_auth_cached_verdicts', 'Admitted tokens in the cache.', read.verdicts);
    gauge(registry, 'portico_auth_revocations', 'Revocations in force.', read.revocations);
    const fetched = "Whether an issuer's keys were fetched at the last attempt.";
    gaugeBy('issuer', registry, 'portico_auth_issuer_up', fetched, read.issuers);
  }

  refused(reason: Reason | 'too_many_failures'): void {
    this.refusals.inc({ reason });
  }

  async check(checking: Promise<TokenVerdict>): Promise<TokenVerdict> {
    const end = this.checks.startTimer();
    let outcome = 'undecided';
    try {
      const verdict = await checking;
      outcome = verdict instanceof TokenRejection ? 'refused' : 'admitted';
      return verdict;
    } finally {
      end({ outcome });
    }
  }
}
