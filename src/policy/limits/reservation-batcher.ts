import { QUOTA_PREFIX, type QuotaGrant } from '../../state/store/quota.ts';
import type { Store } from '../../state/store/store.ts';
import type { Log } from '../../telemetry/log.ts';
import type { LocalQuota } from './local-quota.ts';

/** Redis does nothing else while it settles a batch, so batches are small. */
const BATCH = 256;
/** Asks for nothing, from the node that keeps the counts. */
const PROBE = { kind: 'window', key: `${QUOTA_PREFIX}probe`, max: 1, ttlMs: 1, extra: 0, id: 0, returned: 0 } as const;

/** A call has taken a unit from every quota, or from none: the quota that refused it, or `unavailable` without a store. */
export type ReservationResult = 'admitted' | 'unavailable' | LocalQuota;

interface Waiter {
  readonly quotas: readonly LocalQuota[];
  readonly resolve: (verdict: ReservationResult) => void;
  /** The quotas from which it has taken a spare unit, and those for which it asks the store. */
  taken: LocalQuota[];
  asked: LocalQuota[];
}

/** Settles all callers' claims with the store in batches, one batch at a time. */
export class ReservationBatcher {
  /** Stops keeping anything spare. */
  closing = false;
  private failing = false;
  private readonly waiters: Waiter[] = [];
  private readonly due = new Set<LocalQuota>();
  private running: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly log: Log,
  ) {}

  get unavailable(): boolean {
    return this.failing || !this.store.reachable;
  }

  ask(quotas: readonly LocalQuota[]): Promise<ReservationResult> {
    for (const quota of quotas) quota.waiting++;
    return new Promise((resolve) => {
      this.waiters.push({ quotas, resolve, taken: [], asked: [] });
      void this.flush();
    });
  }

  /** Has the quota claim in the next batch, with no call waiting on it. */
  update(quota: LocalQuota): void {
    if (this.unavailable) return;
    quota.claiming = true;
    this.due.add(quota);
    void this.flush();
  }

  /** Finds out whether a store that failed is back, so that no call has to. */
  probe(): void {
    if (this.failing && this.store.reachable) void this.flush();
  }

  /** Resolves when nothing is left to settle. */
  flush(): Promise<void> {
    this.running ??= this.run();
    return this.running;
  }

  private async run(): Promise<void> {
    do {
      // The calls that arrive in this turn of the event loop join the batch.
      await new Promise(setImmediate);
      await this.settle();
    } while (this.waiters.length + this.due.size > 0);
    this.running = undefined;
  }

  private async settle(): Promise<void> {
    const now = performance.now();
    const positions = new Map<LocalQuota, number>();
    const position = (quota: LocalQuota) => positions.get(quota) ?? positions.set(quota, positions.size).size - 1;

    const waiters = this.waiters.splice(0, BATCH).filter((waiter) => this.prepare(waiter, now));
    const calls = waiters.map(({ asked }) => asked.map(position));
    for (const quota of this.due) {
      if (positions.size >= BATCH) break;
      position(quota);
    }
    const quotas = [...positions.keys()];
    if (quotas.length === 0 && !this.failing) return;
    const claims = quotas.map((quota) => {
      this.due.delete(quota);
      quota.claiming = true;
      return quota.claim(now, !this.closing && (quota.waiting > 0 || now - quota.usedAt <= quota.idleMs));
    });

    const settlement = await this.store
      .reserve({ claims: claims.length > 0 ? claims : [PROBE], calls })
      .catch((err) => {
        if (!this.failing) this.log.warn({ err }, 'Limits count per replica until the store is back.');
      });
    this.failing = !settlement;

    const refusing = new Set<LocalQuota>();
    waiters.forEach((waiter, call) => {
      const refusal = settlement && quotas[settlement.refusals[call] as number];
      if (refusal) refusing.add(refusal);
      this.conclude(waiter, settlement ? (refusal ?? 'admitted') : 'unavailable');
    });
    quotas.forEach((quota, at) => {
      quota.claiming = this.due.has(quota);
      if (settlement) quota.settle(settlement.grants[at] as QuotaGrant, now, refusing.has(quota));
    });
    if (!settlement) for (const waiter of this.waiters.splice(0)) this.conclude(waiter, 'unavailable');
  }

  /** Takes what is spare by now, and says whether the call still needs the store. */
  private prepare(waiter: Waiter, now: number): boolean {
    for (const quota of waiter.quotas) (quota.has(now) ? waiter.taken : waiter.asked).push(quota);
    for (const quota of waiter.taken) quota.take();
    if (waiter.asked.length === 0) this.conclude(waiter, 'admitted');
    return waiter.asked.length > 0;
  }

  private conclude({ quotas, taken, asked, resolve }: Waiter, verdict: ReservationResult): void {
    for (const quota of quotas) quota.waiting--;
    if (verdict === 'admitted') {
      for (const quota of asked) {
        quota.spare++;
        quota.take();
      }
    } else for (const quota of taken) quota.putBack();
    resolve(verdict);
  }
}
