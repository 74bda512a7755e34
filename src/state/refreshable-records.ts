import { setTimeout as sleep } from 'node:timers/promises';
import type { ZodType } from 'zod';
import { Leases } from '../cluster/leases.ts';
import { unavailable } from '../protocol/errors.ts';
import { Cancellation } from '../runtime/cancellation.ts';
import { retry } from '../runtime/retry.ts';
import { SingleFlight } from '../runtime/single-flight.ts';
import type { State } from './state.ts';

const POLL_MS = 50;
/** Part of the stored format: replicas of two versions must take the same lock, or both would present the token. */
const LOCK_PREFIX = 'refreshing:';

/** Resolves with the next value, or with `undefined` to delete the record. A rejection leaves the record as it is. */
export type Renew<T> = (stale: T) => Promise<T | undefined>;

export interface RefreshOptions<T> {
  schema?: ZodType<T>;
  /** How long a record lasts after it was last written. Default: for ever. */
  ttlMs?: number;
  /** How long a renewal may take. The lock lasts twice as long, which leaves time to save the result. */
  deadlineMs?: number;
}

/**
 * Encrypted records that hold a refresh token. A provider may end a grant whose token is presented twice, so one
 * replica at a time renews a record, and finishes whether or not anyone still waits.
 */
export class RefreshableRecords<T> {
  private readonly running = new SingleFlight<{ value: T | undefined } | undefined>();
  private readonly schema: ZodType<T> | undefined;
  private readonly ttlMs: number | undefined;
  private readonly deadlineMs: number;
  private readonly lockMs: number;
  private readonly locks: Leases;

  constructor(
    private readonly state: Pick<State, 'store' | 'vault'>,
    { schema, ttlMs, deadlineMs = 10_000 }: RefreshOptions<T> = {},
  ) {
    this.schema = schema;
    this.ttlMs = ttlMs;
    this.deadlineMs = deadlineMs;
    this.lockMs = 2 * deadlineMs;
    this.locks = new Leases(state.store, this.lockMs, LOCK_PREFIX);
  }

  read(key: string): Promise<T | undefined> {
    return this.state.vault.read(key, this.schema);
  }

  save(key: string, value: T): Promise<void> {
    return this.state.vault.put(key, JSON.stringify(value), this.ttlMs);
  }

  /** The record, renewed first if it is stale. One that is replaced or deleted during a renewal stays so. */
  async fresh(key: string, isStale: (value: T) => boolean, renew: Renew<T>): Promise<T | undefined> {
    // Long enough to outlast the lock of a replica that died.
    const giveUpAt = performance.now() + this.lockMs + this.deadlineMs;
    while (performance.now() < giveUpAt) {
      const text = await this.state.vault.get(key);
      if (text === undefined) return undefined;
      const value: T = this.schema?.parse(JSON.parse(text)) ?? JSON.parse(text);
      if (!isStale(value)) return value;

      const renewed = await this.running.run(key, () => this.attempt(key, text, renew));
      if (renewed) return renewed.value;
      await sleep(POLL_MS);
    }
    throw unavailable('A token is still being refreshed. Try again shortly.');
  }

  /** Resolves with nothing when another writer was ahead. */
  private async attempt(key: string, text: string, renew: Renew<T>) {
    const { vault } = this.state;
    const lease = await this.locks.acquire(key, '', () => {});
    if (!lease) return undefined;
    try {
      if ((await vault.get(key)) !== text) return undefined;
      const late = () => unavailable('Refreshing a token took too long. Try again.');
      const value = await new Cancellation().within(this.deadlineMs, late, (bounded) =>
        bounded.race(renew(JSON.parse(text))),
      );
      const next = value === undefined ? undefined : JSON.stringify(value);
      // The old refresh token may be spent by now, so a short outage of the store must not lose the new one.
      const options = { firstMs: POLL_MS, maxMs: POLL_MS, giveUpMs: this.lockMs };
      return (await retry(() => vault.swap(key, text, next, this.ttlMs), options)) ? { value } : undefined;
    } finally {
      await lease.release();
    }
  }
}
