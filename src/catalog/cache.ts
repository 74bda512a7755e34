import { LRUCache } from 'lru-cache';
import { type Call, type Caller, capabilitiesOf } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { CACHEABLE_METHODS, META } from '../protocol/methods.ts';
import { Cancellation } from '../runtime/cancellation.ts';
import { CellMap } from '../runtime/cell-map.ts';
import { digest } from '../runtime/digest.ts';
import type { Server } from '../upstream/server.ts';
import { type Freshness, isFresh } from './freshness.ts';
import type { Changes } from './invalidation.ts';

export interface Cacheable {
  readonly freshness: Freshness;
  /** The memory that keeping it takes, in bytes. */
  readonly size: number;
}

interface Flight {
  readonly result: Promise<Cacheable>;
  readonly cancellation: Cancellation;
  readonly startedAt: number;
  waiting: number;
}

/** `_meta` that does not bear on the result. Any other key might, and might even tell the server who is asking. */
const INCIDENTAL = new Set<string>([...Object.values(META), 'progressToken', 'traceparent', 'tracestate']);
const ENTRY_OVERHEAD = 1024;
const MAX_KEY_LENGTH = 1024;
/** A request this old may be stuck, and must not hold up everyone who asks the same. */
const JOINABLE_MS = 10_000;

/** What sets a request apart from a bare one of the same method, capabilities aside. */
export function variantOf({ params, meta }: Message): string {
  let variant = '';
  for (const { key, text } of params?.members.filter((member) => member !== meta) ?? []) {
    variant += `${JSON.stringify(key)}:${text},`;
  }
  for (const member of meta?.members ?? []) {
    if (!INCIDENTAL.has(member.key)) variant += `_${JSON.stringify(member.key)}:${member.text},`;
  }
  return variant;
}

/** Servers' unfiltered replies, kept as long and as widely as each says. It is bounded in bytes. */
export class Cache {
  private readonly kept: LRUCache<string, Cacheable>;
  private readonly flights = new CellMap<string, Flight>();
  private readonly tokens = new WeakMap<Caller, string>();

  constructor(
    maxSize: number,
    private readonly changes: Changes,
  ) {
    this.kept = new LRUCache({ maxSize, sizeCalculation: (value, key) => value.size + key.length + ENTRY_OVERHEAD });
  }

  keyOf(server: Server, call: Call, method: string, variant: string): string {
    const asked = `${capabilitiesOf(call).text}${variant}`;
    const short = asked.length > MAX_KEY_LENGTH ? digest(asked) : asked;
    return `${server.id} ${method} ${this.changes.count(server.name, method)} ${short}`;
  }

  /** Caching, "Cache Scope Field": what is private is kept apart for each access token. */
  privately(key: string, { caller, session }: Call): string {
    const token = this.tokens.get(caller) ?? digest(caller.token);
    this.tokens.set(caller, token);
    return `${token} ${session} ${key}`;
  }

  /** What is kept under a key, while it is fresh. */
  fresh<T extends Cacheable>(key: string): T | undefined {
    const value = this.kept.get(key) as T | undefined;
    if (!value || isFresh(value.freshness)) return value;
    this.kept.delete(key);
    return undefined;
  }

  keep(key: string, value: Cacheable): void {
    this.kept.set(key, value);
  }

  /** Outdates all that this replica keeps of a server, replies on their way included. */
  forget(server: string): void {
    for (const method of CACHEABLE_METHODS) this.changes.doubt(server, method);
  }

  /** The fresh reply to `call`, or else (and always with `renew`) what `load` gets. A method has one type of reply. */
  async fetch<T extends Cacheable>(
    server: Server,
    call: Call,
    load: (call: Call) => Promise<T>,
    renew = false,
  ): Promise<T> {
    const { request } = call;
    if (!request.isRepeatable) return load(call);
    const publicKey = this.keyOf(server, call, request.method, variantOf(request));
    const privateKey = this.privately(publicKey, call);
    const hit = renew ? undefined : (this.fresh<T>(privateKey) ?? this.fresh<T>(publicKey));
    if (hit) {
      call.record.cached = true;
      return hit;
    }
    const loadAndKeep = async (leader: Call) => {
      const value = await load(leader);
      if (isFresh(value.freshness)) this.keep(value.freshness.isPublic ? publicKey : privateKey, value);
      return value;
    };
    // A reply's scope is known only afterwards, so callers share a request only if it cannot depend on who asks.
    const isRead = request.method === 'resources/read';
    const flightKey = isRead || server.upstream.perCaller ? privateKey : publicKey;
    const flight = this.flights.get(flightKey);
    if (!flight || performance.now() - flight.startedAt > JOINABLE_MS) {
      return this.wait(flightKey, this.launch(flightKey, call, loadAndKeep), call) as Promise<T>;
    }
    try {
      const value = (await this.wait(flightKey, flight, call)) as T;
      // A read that began earlier may have missed this caller's own write, and only a lifetime says that this is fine.
      if (!isRead || isFresh(value.freshness)) return value;
    } catch (error) {
      if (call.cancellation.reason || !mayBeTheLeaders(error)) throw error;
    }
    return loadAndKeep(call);
  }

  private launch(key: string, call: Call, load: (call: Call) => Promise<Cacheable>): Flight {
    const cancellation = new Cancellation();
    const reservation = call.reservation.sibling();
    const result = load({ ...call, cancellation, reservation }).finally(() => reservation.close());
    const flight = { result, cancellation, startedAt: performance.now(), waiting: 0 };
    this.flights.set(key, flight);
    return flight;
  }

  /** A shared request is cancelled when the last call that waits for it is. */
  private async wait(key: string, flight: Flight, call: Call): Promise<Cacheable> {
    flight.waiting++;
    try {
      return await call.cancellation.race(flight.result);
    } finally {
      if (--flight.waiting === 0) {
        if (this.flights.get(key) === flight) this.flights.delete(key);
        if (call.cancellation.reason) flight.cancellation.cancel(call.cancellation.reason);
      }
    }
  }
}

/** A shared request runs within its first caller's share of bytes and of calls in flight, which may be used up. */
function mayBeTheLeaders(error: unknown): boolean {
  return (
    error instanceof Fault &&
    (error.kind === 'unavailable' || (error.kind === 'server_busy' && !error.details.response))
  );
}
