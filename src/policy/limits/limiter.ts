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
  private readonly batcher: ReservationBatcher;
  private readonly timer: NodeJS.Timeout;
  private readonly refusals: Counter;

  constructor(
    entries: readonly LimitEntry[],
    state: Pick<State, 'store' | 'keys'>,
    { log, registry }: Pick<Telemetry, 'log' | 'registry'>,
  ) {
    this.limits = compileLimits(entries, state.keys);
    this.batcher = new ReservationBatcher(state.store, log);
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
    const quotas: LocalQuota[] = [];
    let spare = true;
    for (const limit of this.limits) {
      if (!(Array.isArray(target) ? target.some((each) => limit.covers(each)) : limit.covers(target))) continue;
      const quota = limit.quotaOf(call.caller);
      quota.usedAt = now;
      quotas.push(quota);
      if (quota.has(now)) continue;
      if (now < quota.refusedUntil) throw this.refuse(call, quota, refusal(quota, now));
      spare = false;
    }

    if (this.batcher.unavailable) return this.admitWithoutStore(call, quotas, now);
    if (!spare) return this.batcher.ask(quotas).then((verdict) => this.follow(verdict, call, quotas));
    for (const quota of quotas) {
      quota.take();
      if (quota.runningLow && !quota.claiming) this.batcher.update(quota);
    }
    return this.admitted(call, quotas, now);
  }

  /** Gives back what is spare. Calls in flight keep their slots until they end. */
  async close(): Promise<void> {
    this.batcher.closing = true;
    for (const limit of this.limits) {
      for (const quota of limit.quotas.values()) if (quota.spare > 0) this.batcher.update(quota);
    }
    await this.batcher.flush();
  }

  private follow(verdict: ReservationResult, call: Call, quotas: LocalQuota[]): Release | undefined {
    const now = performance.now();
    if (verdict === 'admitted') return this.admitted(call, quotas, now);
    if (verdict === 'unavailable') return this.admitWithoutStore(call, quotas, now);
    throw this.refuse(call, verdict, refusal(verdict, now));
  }

  private admitWithoutStore(call: Call, quotas: LocalQuota[], now: number): Release | undefined {
    for (const quota of quotas) {
      const { name, windowMs = 0 } = quota.meter;
      if (windowMs > MAX_LOCAL_WINDOW_MS) {
        const message = `The limit "${name}" cannot be counted while the gateway's store is unavailable. Try again shortly.`;
        throw this.refuse(call, quota, unavailable(message));
      }
      quota.countLocally(now);
      if (quota.spare === 0) throw this.refuse(call, quota, refusal(quota, now));
    }
    for (const quota of quotas) quota.take();
    return this.admitted(call, quotas, now);
  }

  private admitted(call: Call, quotas: LocalQuota[], now: number): Release | undefined {
    pushHeaders(call.record.headers, quotas, now);
    if (!quotas.some(isSlots)) return undefined;
    return () => {
      for (const quota of quotas.splice(0).filter(isSlots)) {
        quota.putBack();
        if (quota.hasTooMany || this.batcher.closing) this.batcher.update(quota);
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
    this.batcher.probe();
    for (const { quotas } of this.limits) {
      for (const [who, quota] of quotas) {
        if (quota.canForget(now)) quotas.delete(who);
        else if (!quota.claiming && quota.isDue(now)) this.batcher.update(quota);
      }
    }
    if (this.batcher.closing && this.limits.every(({ quotas }) => quotas.size === 0)) clearInterval(this.timer);
  }
}

function isSlots(quota: LocalQuota): quota is ConcurrencyQuota {
  return quota instanceof ConcurrencyQuota;
}
