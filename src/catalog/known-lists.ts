import { Json } from '../json/json.ts';
import { type Call, type Caller, capabilitiesOf } from '../protocol/call.ts';
import type { ListMethod } from '../protocol/methods.ts';
import type { Server } from '../upstream/server.ts';
import type { Cache, Cacheable } from './cache.ts';
import type { Listing } from './fetch-list.ts';
import { isFresh } from './freshness.ts';
import type { Changes } from './invalidation.ts';

/** How long the gateway relies on a list for its own decisions, when the server promised less. */
const KNOWN_FOR_MS = 10_000;

/** The latest list that a server gave, or that it has none. */
export interface Known extends Cacheable {
  readonly listing: Listing | undefined;
}

/** All that the key of `known` was made from. */
interface LastUse {
  readonly known: Known;
  readonly method: ListMethod;
  readonly changes: number;
  readonly capabilities: Json;
  /** Absent where the server cannot tell callers apart. */
  readonly caller: Caller | undefined;
  readonly session: string | undefined;
}

/** The lists by which the gateway routes and judges calls without asking their servers. */
export class KnownLists {
  /** The next call most often needs the same list, and is spared making its key. */
  private readonly lastUse = new WeakMap<Server, LastUse>();

  constructor(
    private readonly cache: Cache,
    private readonly changes: Changes,
  ) {}

  find(server: Server, call: Call, method: ListMethod): Known | undefined {
    const caller = server.upstream.perCaller ? call.caller : undefined;
    const session = caller && call.session;
    const changes = this.changes.count(server.name, method);
    const capabilities = capabilitiesOf(call);
    const last = this.lastUse.get(server);
    const same =
      last?.method === method && last.changes === changes && last.caller === caller && last.session === session;
    if (same && isFresh(last.known.freshness) && last.capabilities.spelledAs(capabilities)) return last.known;

    const { cache } = this;
    const key = cache.keyOf(server, call, method, '');
    const known = cache.fresh<Known>(this.keyOf(server, call, key));
    if (known) {
      // A copy, since the view would keep its whole request in memory.
      const copy = last?.capabilities.spelledAs(capabilities)
        ? last.capabilities
        : Json.read(Buffer.from(capabilities.bytes));
      this.lastUse.set(server, { known, method, changes, capabilities: copy, caller, session });
      return known;
    }
    // It may have been fetched for another token, which a public list does not mind.
    const listing = cache.fresh<Listing>(key) ?? cache.fresh<Listing>(cache.privately(key, call));
    return listing && knowledgeOf(listing);
  }

  /** Call it before asking the server, so that a change which is announced meanwhile outdates the answer. */
  expect(server: Server, call: Call, method: ListMethod): (listing: Listing | undefined) => void {
    const key = this.cache.keyOf(server, call, method, '');
    return (listing) => {
      // Whether the server can tell callers apart may be known only now.
      this.cache.keep(this.keyOf(server, call, key), knowledgeOf(listing));
      this.lastUse.delete(server);
    };
  }

  private keyOf(server: Server, call: Call, key: string): string {
    return `known ${server.upstream.perCaller ? this.cache.privately(key, call) : key}`;
  }
}

function knowledgeOf(listing: Listing | undefined): Known {
  const expiresAt = Math.max(performance.now() + KNOWN_FOR_MS, listing?.freshness.expiresAt ?? 0);
  return { listing, freshness: { expiresAt, isPublic: false }, size: listing?.size ?? 0 };
}
