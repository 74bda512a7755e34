import { type Call, NOBODY, sideCall } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Item } from '../protocol/item.ts';
import { capabilityFor, isExtensionList, LISTS, type ListMethod } from '../protocol/methods.ts';
import { andThen } from '../runtime/and-then.ts';
import type { Log } from '../telemetry/log.ts';
import type { Server } from '../upstream/server.ts';
import { variantOf } from './cache.ts';
import { Fetch } from './fetching/fetch.ts';
import { FetchBudget } from './fetching/fetch-budget.ts';
import { Responsiveness } from './fetching/responsiveness.ts';
import { lasting } from './freshness.ts';
import { ItemPool } from './items.ts';
import { FOR_BROWSING, type Lookup, type Need } from './lookup.ts';
import { type CatalogMethod, DISCOVER, fetchSnapshot, type Snapshot } from './snapshot.ts';
import type { SnapshotStore } from './snapshot-store.ts';

/** A snapshot has just come from its server. */
export interface Arrival extends Lookup {
  readonly snapshot: Snapshot;
  readonly need: Need;
  /** The snapshot that it replaces. */
  readonly previous: Snapshot | undefined;
  /** The older snapshot that a caller was given while this one was on its way. */
  readonly substitute: Snapshot | undefined;
}

/**
 * What servers offer: one snapshot for each server, method and audience, with one fetch in flight for each. Nothing
 * here is filtered for a caller.
 */
export class Catalog {
  readonly budget = new FetchBudget();
  private readonly fetches = new Map<string, Fetch>();
  private readonly responsiveness = new Responsiveness();
  private readonly pool = new ItemPool();
  private readonly latest = new WeakMap<Server, Map<CatalogMethod, Snapshot>>();
  private readonly listeners: ((arrival: Arrival) => void)[] = [];

  constructor(
    private readonly store: SnapshotStore,
    readonly timeoutMs: number,
    private readonly log: Log,
  ) {}

  onArrival(listener: (arrival: Arrival) => void): void {
    this.listeners.push(listener);
  }

  /** The snapshot for the call's audience. It is a promise only where the server or the store has to be asked. */
  get(server: Server, call: Call, method: CatalogMethod, need: Need): Snapshot | Promise<Snapshot> {
    const isOwnRequest = call.request.method === method;
    if (isOwnRequest && call.request.isRetry) return fetchSnapshot(server, call, this.pool);
    return andThen(isPrivate(server, call, method), (isOwn) => {
      const lookup = { server, call, method, owner: isOwn ? call.caller.key : undefined };
      const current = need.renew ? undefined : this.store.current(lookup, need);
      if (current && isOwnRequest) call.record.cached = true;
      return current ?? this.refresh(lookup, need);
    });
  }

  /** As `get`, for one of many servers, which is asked only for a list that it has declared. */
  async offered(server: Server, call: Call, method: ListMethod, need: Need): Promise<Snapshot | undefined> {
    const known = this.store.last({ server, call, method: DISCOVER, owner: undefined });
    if (!known || !declares(known, method)) {
      try {
        if (!declares(await this.get(server, call, DISCOVER, FOR_BROWSING), method)) return undefined;
      } catch (error) {
        // A server that refuses discovery may still list, but an extension has to be declared.
        if (isOutage(error)) throw error;
        if (isExtensionList(method)) return undefined;
      }
    }
    const snapshot = await this.get(server, call, method, need);
    return snapshot.absent ? undefined : snapshot;
  }

  /** The last snapshot that anyone was given. It is for operators and for hints, and never for callers or policy. */
  latestOf(server: Server, method: CatalogMethod): Snapshot | undefined {
    return this.latest.get(server)?.get(method);
  }

  /** An item as the server last listed it, without asking. As with `latestOf`, no decision may rest on it. */
  lastSeen(server: Server, call: Call, method: ListMethod, name: string): Item | undefined {
    const latest = this.latestOf(server, method);
    return (
      latest &&
      (latest.items.get(name) ?? this.store.last({ server, call, method, owner: call.caller.key })?.items.get(name))
    );
  }

  private async refresh(lookup: Lookup, need: Need): Promise<Snapshot> {
    const { server, call } = lookup;
    const last = this.store.last(lookup);
    const older = need.allowOlder ? last : undefined;
    const fetch = this.joinable(lookup) ?? this.start(lookup, need, last === undefined);
    if (older) {
      const newer = this.responsiveness.isSlow(lookup)
        ? undefined
        : await fetch.soon.catch((error) => (isOutage(error) ? undefined : Promise.reject(error)));
      if (newer) return newer;
      fetch.substitute = older;
      return { ...older, freshness: lasting(0, false) };
    }
    if (!need.optional) return fetch.waitFor(call);
    const snapshot = this.responsiveness.isUnresponsive(lookup) ? undefined : await fetch.inTime;
    if (snapshot) return snapshot;
    throw this.timeout(server);
  }

  /** A fetch that has timed out may be stuck, and must not hold up everyone who asks the same. */
  private joinable(lookup: Lookup): Fetch | undefined {
    const fetch = this.fetches.get(this.store.keyOf(lookup));
    const earliest = Math.max(this.store.changedAt(lookup), performance.now() - this.timeoutMs * 1.1);
    return fetch && fetch.startedAt > earliest ? fetch : undefined;
  }

  private start(lookup: Lookup, need: Need, isFirst: boolean): Fetch {
    const { server, call, method } = lookup;
    const key = this.store.keyOf(lookup);
    if (need.charged) this.budget.charge(server, call, method);
    const end = this.budget.start(server, call);
    const reservation = call.reservation.sibling();

    const fetch: Fetch = new Fetch(async (cancellation) => {
      try {
        const snapshot = await fetchSnapshot(server, { ...requestFor(lookup), cancellation, reservation }, this.pool);
        this.arrive(lookup, need, snapshot, fetch.substitute);
        return snapshot;
      } catch (err) {
        if (need.optional && !cancellation.reason) this.warn(lookup, err);
        throw err;
      } finally {
        if (this.fetches.get(key) === fetch) this.fetches.delete(key);
        reservation.close();
        end();
      }
    }, this.timeoutMs);

    const earlier = this.fetches.get(key);
    if (earlier) earlier.superseded = true;
    this.fetches.set(key, fetch);
    void this.responsiveness.observe(lookup, fetch, isFirst, () => {
      server.recordFailure(this.timeout(server), call);
      this.warn(lookup, this.timeout(server));
    });
    return fetch;
  }

  private arrive(lookup: Lookup, need: Need, snapshot: Snapshot, substitute: Snapshot | undefined): void {
    const { server, call, method } = lookup;
    const previous = this.store.keep(lookup, snapshot);
    for (const listener of this.listeners) listener({ ...lookup, need, snapshot, previous, substitute });
    if (call.request.method === method && variantOf(call.request) !== '' && this.latestOf(server, method)) return;
    this.latest.set(server, (this.latest.get(server) ?? new Map()).set(method, snapshot));
  }

  private timeout({ name }: Server): Fault {
    const cause = `took over ${this.timeoutMs / 1000} s to answer (bounds.mergedList)`;
    return new Fault('server_timeout', `The server "${name}" ${cause}. Try again shortly.`, { cause });
  }

  private warn({ server, call, method }: Lookup, err: unknown): void {
    const fields = { err, server: server.name, method, requestId: call.record.requestId };
    this.log.warn(fields, 'A server did not say what it offers. Hosts get its last answer, or go without it.');
  }
}

/** Whether the answer could be another for this caller than for the rest. */
function isPrivate(server: Server, call: Call, method: CatalogMethod): boolean | Promise<boolean> {
  const { identifiesCallers, perCaller } = server.upstream;
  return identifiesCallers || (perCaller && method !== DISCOVER && server.hasSession(call));
}

/** A shared snapshot is fetched in no one's name, so that it cannot come from a caller's own session. */
function requestFor({ call, method, owner }: Lookup): Call {
  const request = call.request.method === method ? call : sideCall(call, method);
  return owner === undefined ? { ...request, caller: NOBODY, session: call.session && '' } : request;
}

/** Some servers have tools and declare nothing at all. */
function declares({ result }: Snapshot, method: ListMethod): boolean {
  const has = (list: ListMethod) => capabilityFor(result.get('capabilities'), list) !== undefined;
  return has(method) || (method === 'tools/list' && !(Object.keys(LISTS) as ListMethod[]).some(has));
}

/** Whether a server could not answer, as opposed to answering no. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Fault)) return false;
  const isServerError = (error.details.response?.status ?? 0) >= 500;
  return isServerError || ['server_unreachable', 'server_timeout', 'server_busy', 'unavailable'].includes(error.kind);
}
