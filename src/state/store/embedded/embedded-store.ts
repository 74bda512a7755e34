import { EventEmitter } from 'node:events';
import { LEASE_PREFIX } from '../../../cluster/leases.ts';
import { Fault, unavailable } from '../../../protocol/errors.ts';
import type { Log } from '../../../telemetry/log.ts';
import { prepareStateDir, SERVE_FIRST, StateError } from '../../state-dir.ts';
import type { StoreMetrics } from '../metrics.ts';
import type { Reservation, Settlement } from '../quota.ts';
import type { FieldSwap, Lifetime, Store, StoreProblem } from '../store.ts';
import { WRITE_CHECK, WriteHealth } from '../write-health.ts';
import { Records } from './records.ts';
import { reserve } from './reserve.ts';
import { lockForServing } from './serve-lock.ts';

const SWEEP_MS = 10_000;
const MAX_EXPIRING_RECORDS = 1_000_000;
/** A small write may fit in pages that LMDB already has, however full the disk is. */
const PROBE_BYTES = 256 * 1024;

/** The store of a single `serve`, in a folder. Commands may open it alongside. */
export class EmbeddedStore implements Store {
  private closed = false;
  private readonly writes: WriteHealth;
  private readonly channels = new EventEmitter().setMaxListeners(0);
  private readonly sweeper: NodeJS.Timeout;

  static async open(folder: string, serving: boolean, metrics: StoreMetrics, log: Log): Promise<EmbeddedStore> {
    if (serving) prepareStateDir(folder);
    else if (!Records.existIn(folder)) {
      throw new StateError(`There is no state in ${folder}. ${SERVE_FIRST}`);
    }
    const unlock = serving ? await lockForServing(folder) : undefined;
    const store = new EmbeddedStore(new Records(folder, MAX_EXPIRING_RECORDS), metrics, log, unlock);
    // Whoever held these is dead, or we would not have the lock.
    if (serving) for await (const key of store.keys(LEASE_PREFIX)) await store.delete(key);
    return store;
  }

  constructor(
    private readonly records: Records,
    private readonly metrics: StoreMetrics,
    log: Log,
    private readonly unlock?: () => Promise<void>,
  ) {
    this.writes = new WriteHealth(log);
    const sweep = () => records.sweep().catch((err) => log.error({ err }, 'Expired records could not be deleted.'));
    this.sweeper = setInterval(sweep, SWEEP_MS).unref();
  }

  get problem(): StoreProblem | undefined {
    return this.writes.problem;
  }

  get reachable(): boolean {
    return !this.closed && !this.problem;
  }

  async get(key: string): Promise<string | undefined> {
    return this.read(() => this.text(key));
  }

  put(key: string, value: string, ttlMs?: number): Promise<void> {
    return this.write(() => this.records.set({ key, value, expiresAt: this.expiry(key, ttlMs) }));
  }

  async delete(key: string): Promise<void> {
    await this.write(() => this.records.remove(key));
  }

  take(key: string): Promise<string | undefined> {
    return this.write(() => {
      const value = this.text(key);
      this.records.remove(key);
      return value;
    });
  }

  swap(key: string, expected: string | undefined, next: string | undefined, ttlMs?: Lifetime): Promise<boolean> {
    return this.write(() => {
      if (this.text(key) !== expected) return false;
      if (next === undefined) this.records.remove(key);
      else this.records.set({ key, value: next, expiresAt: this.expiry(key, ttlMs) });
      return true;
    });
  }

  async *keys(prefix: string): AsyncIterable<string> {
    yield* this.read(() => this.records.keys(prefix));
  }

  async fields(key: string): Promise<Map<string, string>> {
    return this.read(() => this.map(key));
  }

  putFields(key: string, fields: Record<string, string | undefined>, ttlMs?: number): Promise<void> {
    return this.write(() => this.change(key, Object.entries(fields), ttlMs));
  }

  swapField(swap: FieldSwap, stamp: { key: string; field: string; value: string }): Promise<boolean> {
    return this.write(() => {
      if (this.map(swap.key).get(swap.field) !== swap.expected) return false;
      this.change(swap.key, [[swap.field, swap.next]]);
      this.change(stamp.key, [[stamp.field, stamp.value]]);
      return true;
    });
  }

  /** Calls wait for this, and a count is not worth their waiting for the disk. */
  reserve(reservation: Reservation): Promise<Settlement> {
    return this.write(() => reserve(this.records, reservation), { flush: false });
  }

  async publish(channel: string, message: Buffer): Promise<boolean> {
    setImmediate(() => this.channels.emit(`#${channel}`, message));
    return this.channels.listenerCount(`#${channel}`) > 0;
  }

  subscribe(channel: string, listener: (message: Buffer) => void): () => Promise<void> {
    this.channels.on(`#${channel}`, listener);
    return async () => void this.channels.off(`#${channel}`, listener);
  }

  async describe(): Promise<{ summary: string; warnings: string[] }> {
    return { summary: `Embedded state in ${this.records.folder}`, warnings: [] };
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.writes.close();
    clearInterval(this.sweeper);
    await this.records.close();
    await this.unlock?.();
  }

  private text(key: string): string | undefined {
    return this.records.get(key)?.value as string | undefined;
  }

  private map(key: string): Map<string, string> {
    return new Map(this.records.get(key)?.value as Array<[string, string]> | undefined);
  }

  private change(key: string, fields: Array<[string, string | undefined]>, ttlMs: Lifetime = 'keep'): void {
    const map = this.map(key);
    for (const [field, value] of fields) {
      if (value === undefined) map.delete(field);
      else map.set(field, value);
    }
    if (map.size === 0) this.records.remove(key);
    else this.records.set({ key, value: [...map], expiresAt: this.expiry(key, ttlMs) });
  }

  private expiry(key: string, ttlMs: Lifetime | undefined): number | undefined {
    if (ttlMs === 'keep') return this.records.get(key)?.expiresAt;
    return ttlMs === undefined ? undefined : Date.now() + ttlMs;
  }

  private read<R>(work: () => R): R {
    try {
      this.records.catchUp();
      return work();
    } catch (error) {
      throw this.failure(error);
    }
  }

  private async write<R>(work: () => R, { flush = true } = {}): Promise<R> {
    const done = this.metrics.duration.startTimer();
    try {
      return await this.records.transaction(work, flush);
    } catch (error) {
      const fault = this.failure(error);
      if (this.closed) throw fault;
      const probe = () => this.put(WRITE_CHECK, ' '.repeat(PROBE_BYTES), 1).then(() => this.delete(WRITE_CHECK));
      const refusal = this.writes.refused(error as Error, probe);
      throw error instanceof Fault ? error : refusal;
    } finally {
      done();
    }
  }

  private failure(error: unknown): Fault {
    this.metrics.errors.inc();
    return error instanceof Fault ? error : unavailable("The gateway's store failed. Try again shortly.", error);
  }
}
