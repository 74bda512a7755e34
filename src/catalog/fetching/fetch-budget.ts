import { LRUCache } from 'lru-cache';
import type { Call, CallRecord } from '../../protocol/call.ts';
import { Fault, tooMany } from '../../protocol/errors.ts';
import { KeyedCounter } from '../../runtime/keyed-counter.ts';
import type { Server } from '../../upstream/server.ts';

const MAX_IN_FLIGHT = 64;
const MAX_WASTED = 50;
const WINDOW_MS = 10_000;

/** Bounds the fetches that one caller can start at one server. Joining a fetch or finding a snapshot is free. */
export class FetchBudget {
  private readonly inFlight = new KeyedCounter();
  /** By caller and server. A fetch is wasted until its call is admitted. */
  private readonly wasted = new LRUCache<string, { fetches: number }>({ max: 10_000, ttl: WINDOW_MS });
  private readonly owed = new WeakMap<CallRecord, { fetches: number }[]>();

  /** Throws unless the caller may start another fetch. Returns the function to call when that has ended. */
  start(server: Server, call: Call): () => void {
    const key = `${call.caller.key} ${server.name}`;
    if (this.inFlight.of(key) >= MAX_IN_FLIGHT) {
      const message = `The server "${server.name}" already has ${MAX_IN_FLIGHT} of your lists to answer. Try again shortly.`;
      throw new Fault('server_busy', message, { unsent: true });
    }
    this.inFlight.add(key, 1);
    return () => this.inFlight.add(key, -1);
  }

  /**
   * Counts a list that is fetched to route or authorize a call. That happens before limits count the call, and limits
   * never count a refused call, so a caller may have only so many fetched for calls that come to nothing.
   */
  charge(server: Server, call: Call, method: string): void {
    const key = `${call.caller.key} ${server.name}`;
    const count = this.wasted.get(key) ?? { fetches: 0 };
    if (count.fetches >= MAX_WASTED) {
      throw tooMany(`Too many of your calls to "${server.name}" were refused. See ${method}.`, WINDOW_MS);
    }
    if (count.fetches++ === 0) this.wasted.set(key, count);
    this.owed.set(call.record, [...(this.owed.get(call.record) ?? []), count]);
  }

  /** Limits have counted the call, and so its lists too. */
  admitted(record: CallRecord): void {
    const counts = this.owed.get(record);
    if (counts) for (const count of counts.splice(0)) count.fetches--;
  }
}
