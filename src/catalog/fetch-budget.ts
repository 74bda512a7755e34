import { LRUCache } from 'lru-cache';
import { type Call, type CallRecord, sideCall } from '../protocol/call.ts';
import { tooMany } from '../protocol/errors.ts';
import type { ListMethod } from '../protocol/methods.ts';
import type { Server } from '../upstream/server.ts';
import type { Catalog } from './catalog.ts';
import type { Listing } from './fetch-list.ts';

const MAX_WASTED = 50;
const WINDOW_MS = 10_000;

type Found = Listing | undefined;

/**
 * The lists that it takes to route and judge a call. They are fetched before limits count the call, and a refused call
 * is never counted, so a caller may have only so many fetched for calls that come to nothing.
 */
export class Lookups {
  /** By caller and server. A list is wasted until its call is admitted. */
  private readonly wasted = new LRUCache<string, { lists: number }>({ max: 10_000, ttl: WINDOW_MS });
  private readonly owed = new WeakMap<CallRecord, { lists: number }[]>();
  /** Calls that share a request, or find its reply in the cache, cost the server nothing more. */
  private readonly counted = new WeakSet<Listing>();

  constructor(private readonly catalog: Catalog) {}

  /** A recent list of the one server that the call is for. It may take as long as the call may, as on a cold start. */
  known(server: Server, call: Call, method: ListMethod): Found | Promise<Found> {
    const recent = this.catalog.recent(server, call, method);
    return recent ? recent.listing : this.current(server, call, method);
  }

  /** As `known`, for when one server must not hold up the rest. */
  knownPromptly(server: Server, call: Call, method: ListMethod): Found | Promise<Found> {
    const recent = this.catalog.recent(server, call, method);
    return recent ? recent.listing : this.catalog.promptly(server, call, (own) => this.current(server, own, method));
  }

  /** A list that is as fresh as its server demands, or with `renew` straight from the server. */
  async current(server: Server, call: Call, method: ListMethod, renew = false): Promise<Found> {
    const key = `${call.caller.key} ${server.name}`;
    if ((this.wasted.get(key)?.lists ?? 0) >= MAX_WASTED) {
      throw tooMany(`Too many of your calls to "${server.name}" were refused. See ${method}.`, WINDOW_MS);
    }
    const listing = await this.catalog.listIfAny(server, sideCall(call, method), method, renew);
    if (listing && this.counted.has(listing)) return listing;
    if (listing) this.counted.add(listing);
    const tally = this.wasted.get(key) ?? { lists: 0 };
    if (tally.lists++ === 0) this.wasted.set(key, tally);
    this.owed.set(call.record, [...(this.owed.get(call.record) ?? []), tally]);
    return listing;
  }

  /** Limits have counted the call, and so its lists too. */
  admitted(record: CallRecord): void {
    const tallies = this.owed.get(record);
    if (tallies) for (const tally of tallies.splice(0)) tally.lists--;
  }
}
