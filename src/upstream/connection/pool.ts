import { LRUCache } from 'lru-cache';
import { gone } from '../../cluster/mailbox/rpc.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { backoffMs } from '../../runtime/backoff.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { withTimeout } from '../../runtime/timeout.ts';
import type { UpstreamContext } from '../upstream.ts';
import { gaugeOf } from './gauges.ts';

/** A program may have to download itself first. */
const OPENING_MS = { process: 120_000, session: 30_000 };
/** A process that lived this long starts again without delay. */
const STABLE_MS = 10_000;
const MAX_BACKOFF_MS = 5000;
/** However small its share, a caller may run a legacy and a modern host. */
const MIN_PROCESSES = 2;

export class Usage {
  /** Calls and subscriptions that closing would break. */
  busy = 0;
  /** Those who want it to stay, but can do without. It is not idle while they do, yet it may be closed for room. */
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

/** Names a peer, and says on what terms it is kept. */
export interface PoolKey {
  readonly key: string;
  /** The key of the caller that it counts against. */
  readonly owner: string;
  readonly idleMs: number;
}

export type Opener<P extends PooledConnection = PooledConnection> = (cancellation: Cancellation) => Promise<P>;

interface Entry {
  readonly seat: PoolKey;
  readonly opening: Promise<PooledConnection>;
  readonly cancellation: Cancellation;
  peer?: PooledConnection;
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
  private closed = false;

  constructor(
    private readonly context: UpstreamContext,
    private readonly holds: 'process' | 'session',
  ) {}

  get size(): number {
    return this.entries.size;
  }

  get(key: string): PooledConnection | undefined {
    return this.entries.get(key)?.peer;
  }

  /** The peer, if it is open or on its way. */
  opening(key: string): Promise<PooledConnection> | undefined {
    return this.entries.get(key)?.opening;
  }

  ownedBy(owner: string): Promise<PooledConnection>[] {
    return [...this.entries.values()].filter(({ seat }) => seat.owner === owner).map(({ opening }) => opening);
  }

  hasRoomFor(seat: PoolKey): boolean {
    return this.entries.has(seat.key) || this.crowdOf(seat) === undefined;
  }

  /** The opening belongs to no one call, so a slow start is not wasted on a host that stops waiting. */
  async open(seat: PoolKey, opener: Opener): Promise<PooledConnection> {
    if (this.closed) throw gone(false);
    let entry = this.entries.get(seat.key);
    if (!entry) {
      const cancellation = new Cancellation();
      entry = { seat, cancellation, opening: this.start(seat, opener, cancellation, this.makeRoom(seat)) };
      this.entries.set(seat.key, entry);
    }
    return entry.opening;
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

  private async start(
    seat: PoolKey,
    opener: Opener,
    cancellation: Cancellation,
    room: unknown,
  ): Promise<PooledConnection> {
    const { name, entry } = this.context;
    const patience = Math.min(OPENING_MS[this.holds], (this.holds === 'session' && entry.timeout) || Infinity);
    try {
      await room;
      const wait = (this.crashes.get(seat.key)?.retryAt ?? 0) - performance.now();
      if (wait > 0) await cancellation.sleep(wait);
      const peer = await withTimeout(name, patience, opener, cancellation);
      this.keep(seat, peer);
      return peer;
    } catch (error) {
      this.forget(seat, Fault.from(error), 0);
      throw error;
    }
  }

  private keep(seat: PoolKey, peer: PooledConnection): void {
    const openedAt = performance.now();
    const entry = this.entries.get(seat.key) as Entry;
    entry.peer = peer;
    const open = gaugeOf(this.context, 'portico_server_sessions');
    open.inc();
    const closeIfIdle = () => {
      const left = expiryOf(entry, performance.now()) - performance.now();
      if (left <= 0) peer.close(false);
      else timer = setTimeout(closeIfIdle, Math.min(left, seat.idleMs)).unref();
    };
    let timer = setTimeout(closeIfIdle, seat.idleMs).unref();
    peer.ended.on((reason) => {
      clearTimeout(timer);
      open.dec();
      this.forget(seat, reason, performance.now() - openedAt);
      const closing: Promise<unknown> = Promise.resolve()
        .then(() => peer.close(true))
        .then(() => this.closing.delete(closing));
      this.closing.add(closing);
    });
  }

  private forget({ key }: PoolKey, reason: Fault, livedMs: number): void {
    this.entries.delete(key);
    if (this.holds !== 'process' || reason.kind !== 'server_unreachable') return;
    const count = livedMs > STABLE_MS ? 1 : (this.crashes.get(key)?.count ?? 0) + 1;
    this.crashes.set(key, { count, retryAt: performance.now() + backoffMs(count, 100, MAX_BACKOFF_MS) });
  }

  /** The entries that fill a cap which `seat` falls under, and what to say if none of them can go. */
  private crowdOf({ owner }: PoolKey): { entries: Entry[]; problem: string } | undefined {
    const { processes, sessionsPerCaller, callerShare } = this.context.bounds;
    const all = [...this.entries.values()];
    const own = all.filter(({ seat }) => seat.owner === owner);
    if (own.length >= sessionsPerCaller) {
      return { entries: own, problem: `has ${own.length} busy sessions of yours (bounds.sessionsPerCaller)` };
    }
    if (this.holds !== 'process') return undefined;
    // Otherwise one caller, by varying its capabilities, could close every other caller's process.
    if (own.length >= Math.max(processes * callerShare, MIN_PROCESSES)) {
      return { entries: own, problem: `has ${own.length} busy processes of yours (bounds.callerShare)` };
    }
    if (all.length < processes) return undefined;
    const advice = 'If callers may share one process, the operator can set "shared: true"';
    return { entries: all, problem: `has ${all.length} busy processes (bounds.processes). ${advice}` };
  }

  private makeRoom(seat: PoolKey): Promise<void> | undefined {
    const crowd = this.crowdOf(seat);
    if (!crowd) return undefined;
    const now = performance.now();
    const [first] = crowd.entries
      .filter((entry) => expiryOf(entry, now) < Infinity)
      .sort((a, b) => expiryOf(a, now) - expiryOf(b, now) || usedAt(a) - usedAt(b));
    if (first) return first.peer?.close(false);
    const message = `The server "${this.context.name}" ${crowd.problem}. Try again shortly.`;
    throw new Fault('server_busy', message, { unsent: true });
  }
}

function expiryOf({ seat, peer }: Entry, now: number): number {
  if (!peer || peer.usage.busy > 0) return Infinity;
  return (peer.usage.wanted > 0 ? now : peer.usage.usedAt) + seat.idleMs;
}

function usedAt({ peer }: Entry): number {
  return peer?.usage.usedAt ?? 0;
}
