import { isDeepStrictEqual } from 'node:util';
import type { Hubs } from '../gateway/subscriptions/shared-streams.ts';
import type { Json } from '../json/json.ts';
import { type Call, sideCall } from '../protocol/call.ts';
import { Fault, METHOD_NOT_FOUND } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import type { Log } from '../telemetry/log.ts';
import type { Server } from '../upstream/server.ts';
import { type Cache, type Cacheable, variantOf } from './cache.ts';
import { fetchListing, type Listing } from './fetch-list.ts';
import { freshnessOf, isFresh } from './freshness.ts';
import { ItemPool, type Withheld } from './items.ts';
import type { Known, KnownLists } from './known-lists.ts';
import { ServerError } from './server-error.ts';

const MAX_REPORTED = 100;

export interface Reply extends Cacheable {
  readonly response: Message;
}

type Observer = (server: Server, listing: Listing) => void;

/** Sees each list and discovery as it arrives from its server, and whom it was for. */
export interface Witness {
  listed(server: Server, listing: Listing, call: Call): void;
  discovered(server: Server, result: Json, call: Call): void;
}

/** What is remembered of a server's latest list. */
interface Latest {
  readonly digest: string;
  readonly withheld: readonly Withheld[];
}

/** What servers offer: discovery, lists and reads, through the cache. Nothing here is filtered for a caller. */
export class Catalog {
  private readonly observers: Observer[] = [];
  private readonly witnesses: Witness[] = [];
  private readonly latest = new WeakMap<Server, Map<ListMethod, Latest>>();
  private readonly pool = new ItemPool();

  constructor(
    private readonly cache: Cache,
    private readonly knownLists: KnownLists,
    private readonly hubs: Hubs,
    private readonly patienceMs: number,
    private readonly log: Log,
  ) {}

  /** `observer` sees each list that differs from the one that its server sent before. */
  observe(observer: Observer): void {
    this.observers.push(observer);
  }

  addWitness(witness: Witness): void {
    this.witnesses.push(witness);
  }

  forget(server: string): void {
    this.cache.forget(server);
  }

  withheld(server: Server): Withheld[] {
    return [...(this.latest.get(server)?.values() ?? [])].flatMap(({ withheld }) => withheld);
  }

  /** The response to a discovery or a read. Its id may be another request's. */
  reply(server: Server, call: Call): Promise<Reply> {
    return this.cache.fetch(server, call, async (leader) => {
      const response = await server.send(leader);
      const result = response.outcome === 'ok' ? response.result : undefined;
      if (result && leader.request.method === 'server/discover') {
        for (const witness of this.witnesses) witness.discovered(server, result, leader);
      }
      return { response, freshness: freshnessOf(result), size: response.bytes.length };
    });
  }

  /** A discovery, for when one server must not hold up the rest. */
  described(server: Server, call: Call): Promise<Reply> {
    return this.promptly(server, call, (bounded) => this.reply(server, bounded));
  }

  /** The list that `call` asks for, as fresh as the server demands. */
  list(server: Server, call: Call, method: ListMethod, renew = false): Promise<Listing> {
    const load = async (leader: Call) => {
      const learn = variantOf(leader.request) === '' ? this.knownLists.expect(server, leader, method) : undefined;
      const listing = await fetchListing(server, leader, method, this.pool).catch((error: unknown) => {
        if (isAbsent(error)) learn?.(undefined);
        throw error;
      });
      learn?.(listing);
      if (isFresh(listing.freshness)) this.watch(server, leader, method);
      this.notice(server, listing);
      for (const witness of this.witnesses) witness.listed(server, listing, leader);
      return listing;
    };
    return this.cache.fetch(server, call, load, renew);
  }

  /** As `list`, but absent when the server has no such list. */
  listIfAny(server: Server, call: Call, method: ListMethod, renew = false): Promise<Listing | undefined> {
    return this.list(server, call, method, renew).catch((error) =>
      isAbsent(error) ? undefined : Promise.reject(error),
    );
  }

  /** As `listIfAny`, for when one server must not hold up the rest. */
  offered(server: Server, call: Call, method: ListMethod): Promise<Listing | undefined> {
    return this.promptly(server, call, (bounded) => this.listIfAny(server, bounded, method));
  }

  /** What the gateway may rely on for its own decisions about `call`, without asking the server. */
  recent(server: Server, call: Call, method: ListMethod): Known | undefined {
    return this.knownLists.find(server, call, method);
  }

  /** The recent list, or else the one on offer. */
  async known(server: Server, call: Call, method: ListMethod): Promise<Listing | undefined> {
    const recent = this.recent(server, call, method);
    return recent ? recent.listing : this.offered(server, sideCall(call, method), method);
  }

  promptly<T>(server: Server, call: Call, work: (call: Call) => Promise<T>): Promise<T> {
    const late = () => {
      const cause = `took over ${this.patienceMs / 1000} s to answer (bounds.mergedList)`;
      return new Fault('server_timeout', `The server "${server.name}" ${cause}. Try again shortly.`, { cause });
    };
    return call.cancellation.within(this.patienceMs, late, (cancellation) => work({ ...call, cancellation }));
  }

  /** A kept list must not outlive a change that its server announces, whether or not a host is listening. */
  private watch(server: Server, call: Call, method: ListMethod): void {
    if (server.upstream.perCaller) return;
    this.hubs.watch(server, method, async (own) => {
      const { response } = await this.reply(server, sideCall({ ...own, request: call.request }, 'server/discover'));
      return response.result?.get('capabilities')?.get(LISTS[method].capability)?.get('listChanged')?.isTrue ?? false;
    });
  }

  private notice(server: Server, listing: Listing): void {
    const { method, items } = listing;
    const lists = this.latest.get(server) ?? new Map<ListMethod, Latest>();
    const before = lists.get(method);
    if (before?.digest === items.digest) return;
    const withheld = items.withheld.slice(0, MAX_REPORTED);
    if (withheld.length > 0 && !isDeepStrictEqual(withheld, before?.withheld)) {
      this.log.warn({ server: server.name, method, withheld }, 'Malformed items are withheld from the list.');
    }
    this.latest.set(server, lists.set(method, { digest: items.digest, withheld }));
    for (const observer of this.observers) observer(server, listing);
  }
}

function isAbsent(error: unknown): boolean {
  return error instanceof ServerError && error.response.errorCode === METHOD_NOT_FOUND;
}
