import { LRUCache } from 'lru-cache';
import { gone } from '../../cluster/mailbox/rpc.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { backoffMs } from '../../runtime/backoff.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { withTimeout } from '../../runtime/timeout.ts';
import type { UpstreamContext } from '../upstream.ts';
import { Capacity, type Occupant } from './capacity.ts';
import { gaugeOf } from './gauges.ts';

/** A program may have to download itself first. */
const OPENING_MS = { process: 120_000, session: 30_000 };
/** A process that lived this long starts again without delay. */
const STABLE_MS = 10_000;
const MAX_BACKOFF_MS = 5000;

export class Usage {
  /** Calls and subscriptions that closing would break. */
  busy = 0;
  /** Subscriptions that keep it from going idle, but not from being closed to make room. */
  wanted = 0;
  usedAt = performance.now();

  add(busy: number): void {
    this.busy += busy;
    this.usedAt = performance.now();
  }
}

/** An open process or session of a server. */
export interface PooledConnection {
  readonly usage: Usage;
  readonly ended: Cancellation;
  /** A message that gets no response is answered with itself. */
  send(call: Call): Promise<Message>;
  /** With `handOver`, what another replica could go on with is left open at the server. */
  close(handOver: boolean): Promise<void>;
}

/** Names a process or session, and says whose it is and how long it may be idle. */
export interface PoolKey {
  readonly key: string;
  /** The key of the caller that it counts against. */
  readonly owner: string;
  readonly idleMs: number;
  /** The caller's account that it was opened with, if they connected one. */
  readonly connection?: string;
}

export type Opener<P extends PooledConnection = PooledConnection> = (cancellation: Cancellation) => Promise<P>;

class Entry implements Occupant {
  readonly cancellation = new Cancellation();
  readonly opening: Promise<PooledConnection>;
  /** Present while it waits for room. */
  queued: Promise<void> | undefined;
  connection: PooledConnection | undefined;

  constructor(
    readonly poolKey: PoolKey,
    start: (entry: Entry) => Promise<PooledConnection>,
  ) {
    this.opening = start(this);
  }

  get owner(): string {
    return this.poolKey.owner;
  }

  get isOpening(): boolean {
    return !this.connection;
  }

  get usedAt(): number {
    return this.connection?.usage.usedAt ?? 0;
  }

  expiresAt(now: number): number {
    const { connection, poolKey } = this;
    if (!connection || connection.usage.busy > 0) return Infinity;
    return (connection.usage.wanted > 0 ? now : connection.usage.usedAt) + poolKey.idleMs;
  }

  close(): Promise<void> | undefined {
    return this.connection?.close(false);
  }
}

interface Crashes {
  readonly count: number;
  readonly retryAt: number;
}

/** What one replica has open at one server. Each is opened once, closed when idle, and counted against the caps. */
export class Pool {
  private readonly entries = new Map<string, Entry>();
  private readonly closing = new Set<Promise<unknown>>();
  private readonly crashes = new LRUCache<string, Crashes>({ maxSize: 1000, sizeCalculation: () => 1 });
  private readonly capacity: Capacity;
  private closed = false;

  constructor(
    private readonly context: UpstreamContext,
    private readonly holds: 'process' | 'session',
  ) {
    this.capacity = new Capacity(context, holds);
  }

  get size(): number {
    return this.entries.size;
  }

  get(key: string): PooledConnection | undefined {
    return this.entries.get(key)?.connection;
  }

  /** The connection, if it is open or on its way. */
  opening(key: string): Promise<PooledConnection> | undefined {
    return this.entries.get(key)?.opening;
  }

  ownedBy(owner: string, exceptConnection?: string): Promise<PooledConnection>[] {
    return [...this.entries.values()]
      .filter(
        ({ poolKey }) => poolKey.owner === owner && (!exceptConnection || poolKey.connection !== exceptConnection),
      )
      .map(({ opening }) => opening);
  }

  hasRoomFor(poolKey: PoolKey): boolean {
    return this.entries.has(poolKey.key) || this.capacity.hasRoomFor(poolKey.owner);
  }

  /** The opening belongs to no one call, so a slow start is not wasted on a host that stops waiting. */
  async open(poolKey: PoolKey, call: Call, opener: Opener): Promise<PooledConnection> {
    if (this.closed) throw gone(false);
    const entry = this.entries.get(poolKey.key) ?? new Entry(poolKey, (made) => this.start(made, opener));
    this.entries.set(poolKey.key, entry);
    entry.opening.catch(() => {});
    if (entry.queued) await this.waitInQueue(entry.queued, call);
    return call.cancellation.race(entry.opening);
  }

  stopOpening(reason: Fault): void {
    for (const { cancellation } of this.entries.values()) cancellation.cancel(reason);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.stopOpening(gone(false));
    await Promise.allSettled([...this.entries.values()].map(async ({ opening }) => (await opening).close(true)));
    await Promise.all(this.closing);
  }

  /** This wait is the gateway's doing, so it must neither use up the server's time nor count as its failure. */
  private async waitInQueue(queued: Promise<void>, { record, cancellation }: Call): Promise<void> {
    record.queuedUntil = Infinity;
    try {
      await cancellation.race(queued);
    } catch (error) {
      if (Fault.from(error).kind !== 'server_timeout') throw error;
      const message = `The server "${this.context.name}" has no room for another ${this.holds} yet. Try again shortly.`;
      throw new Fault('server_busy', message, { unsent: true });
    } finally {
      record.queuedUntil = performance.now();
    }
  }

  private async start(entry: Entry, opener: Opener): Promise<PooledConnection> {
    const { poolKey, cancellation } = entry;
    const { name, entry: settings } = this.context;
    const timeout = Math.min(OPENING_MS[this.holds], (this.holds === 'session' && settings.timeout) || Infinity);
    try {
      entry.queued = this.capacity.admit(entry, cancellation);
      await entry.queued;
      entry.queued = undefined;
      const wait = (this.crashes.get(poolKey.key)?.retryAt ?? 0) - performance.now();
      if (wait > 0) await cancellation.sleep(wait);
      const connection = await withTimeout(name, timeout, opener, cancellation);
      this.keep(entry, connection);
      return connection;
    } catch (error) {
      this.forget(entry, Fault.from(error), 0);
      throw error;
    }
  }

  private keep(entry: Entry, connection: PooledConnection): void {
    const openedAt = performance.now();
    const { poolKey } = entry;
    entry.connection = connection;
    const open = gaugeOf(this.context, 'portico_server_sessions');
    open.inc();
    const closeIfIdle = () => {
      const left = entry.expiresAt(performance.now()) - performance.now();
      if (left <= 0) connection.close(false);
      else timer = setTimeout(closeIfIdle, Math.min(left, poolKey.idleMs)).unref();
    };
    let timer = setTimeout(closeIfIdle, poolKey.idleMs).unref();
    connection.ended.on((reason) => {
      clearTimeout(timer);
      open.dec();
      this.forget(entry, reason, performance.now() - openedAt);
      const closing: Promise<unknown> = Promise.resolve()
        .then(() => connection.close(true))
        .then(() => this.closing.delete(closing));
      this.closing.add(closing);
    });
  }

  private forget(entry: Entry, reason: Fault, livedMs: number): void {
    const { key } = entry.poolKey;
    this.capacity.occupants.delete(entry);
    this.entries.delete(key);
    if (this.holds !== 'process' || reason.kind !== 'server_unreachable') return;
    const count = livedMs > STABLE_MS ? 1 : (this.crashes.get(key)?.count ?? 0) + 1;
    this.crashes.set(key, { count, retryAt: performance.now() + backoffMs(count, 100, MAX_BACKOFF_MS) });
  }
}
