import { Counter } from 'prom-client';
import type { LimitEntry } from '../../config/schema/limits.ts';
import type { Call, Target } from '../../protocol/call.ts';
import { type Fault, unavailable } from '../../protocol/errors.ts';
import type { State } from '../../state/state.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { ConcurrencyQuota } from './concurrency-quota.ts';
import { pushHeaders, refusal } from './headers.ts';
import { compileLimits, type Limit } from './limit.ts';
import type { LocalQuota } from './local-quota.ts';
import { ReservationBatcher, type ReservationResult } from './reservation-batcher.ts';

const TEND_MS = 250;
/** Counting a longer window per replica could overshoot a quota for hours. */
const MAX_LOCAL_WINDOW_MS = 60_000;
const REFUSALS = 'portico_limit_refusals_total';

/** Frees the call's slots. Calling it again does nothing. */
export type Release = () => void;

/** Admits calls from quota that this replica reserved ahead, so that the usual call does not wait for the store. */
export class Limiter {
  private readonly limits: Limit[];
  private readonly ledger: ReservationBatcher;
  private readonly timer: NodeJS.Timeout;
  private readonly refusals: Counter;

  constructor(
    entries: readonly LimitEntry[],
    state: Pick<State, 'store' | 'keys'>,
    { log, registry }: Pick<Telemetry, 'log' | 'registry'>,
  ) {
    this.limits = compileLimits(entries, state.keys);
    this.ledger = new ReservationBatcher(state.store, log);
    this.timer = setInterval(() => this.tend(), TEND_MS).unref();
    // A reload makes new limits and keeps the registry.
    this.refusals =
      (registry.getSingleMetric(REFUSALS) as Counter | undefined) ??
      new Counter({
        name: REFUSALS,
        help: 'Calls that a limit refused, because it was reached (rate_limited) or could not be counted (unavailable).',
        labelNames: ['limit', 'reason'],
        registers: [registry],
      });
  }

  /** Counts the call against every limit that covers one of its targets, or throws and counts it against none. */
  admit(call: Call, target: Target | Target[]): Release | undefined | Promise<Release | undefined> {
    const now = performance.now();
    const shares: LocalQuota[] = [];
    let spare = true;
    for (const limit of this.limits) {
      if (!(Array.isArray(target) ? target.some((each) => limit.covers(each)) : limit.covers(target))) continue;
      const share = limit.shareOf(call.caller);
      share.usedAt = now;
      shares.push(share);
      if (share.has(now)) continue;
      if (now < share.refusedUntil) throw this.refuse(call, share, refusal(share, now));
      spare = false;
    }

    if (this.ledger.away) return this.admitAlone(call, shares, now);
    if (!spare) return this.ledger.ask(shares).then((verdict) => this.follow(verdict, call, shares));
    for (const share of shares) {
      share.take();
      if (share.runningLow && !share.claiming) this.ledger.update(share);
    }
    return this.admitted(call, shares, now);
  }

  /** Gives back what is spare. Calls in flight keep their slots until they end. */
  async close(): Promise<void> {
    this.ledger.closing = true;
    for (const limit of this.limits) {
      for (const share of limit.shares.values()) if (share.spare > 0) this.ledger.update(share);
    }
    await this.ledger.flush();
  }

  private follow(verdict: ReservationResult, call: Call, shares: LocalQuota[]): Release | undefined {
    const now = performance.now();
    if (verdict === 'admitted') return this.admitted(call, shares, now);
    if (verdict === 'away') return this.admitAlone(call, shares, now);
    throw this.refuse(call, verdict, refusal(verdict, now));
  }

  private admitAlone(call: Call, shares: LocalQuota[], now: number): Release | undefined {
    for (const share of shares) {
      const { name, windowMs = 0 } = share.meter;
      if (windowMs > MAX_LOCAL_WINDOW_MS) {
        const message = `The limit "${name}" cannot be counted while the gateway's store is away. Try again shortly.`;
        throw this.refuse(call, share, unavailable(message));
      }
      share.standAlone(now);
      if (share.spare === 0) throw this.refuse(call, share, refusal(share, now));
    }
    for (const share of shares) share.take();
    return this.admitted(call, shares, now);
  }

  private admitted(call: Call, shares: LocalQuota[], now: number): Release | undefined {
    pushHeaders(call.record.headers, shares, now);
    if (!shares.some(isSlots)) return undefined;
    return () => {
      for (const share of shares.splice(0).filter(isSlots)) {
        share.putBack();
        if (share.hasTooMany || this.ledger.closing) this.ledger.update(share);
      }
    };
  }

  private refuse({ record }: Call, { meter }: LocalQuota, fault: Fault): Fault {
    record.decision = 'limited';
    record.rule = meter.name;
    this.refusals.inc({ limit: meter.name, reason: fault.kind });
    return fault;
  }

  private tend(): void {
    const now = performance.now();
    this.ledger.probe();
    for (const { shares } of this.limits) {
      for (const [who, share] of shares) {
        if (share.canForget(now)) shares.delete(who);
        else if (!share.claiming && share.isDue(now)) this.ledger.update(share);
      }
    }
    if (this.ledger.closing && this.limits.every(({ shares }) => shares.size === 0)) clearInterval(this.timer);
  }
}

function isSlots(share: LocalQuota): share is ConcurrencyQuota {
  return share instanceof ConcurrencyQuota;
}
