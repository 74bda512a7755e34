import { LRUCache } from 'lru-cache';
import type { Topic } from '../cluster/bus.ts';
import { type Call, NOBODY } from '../protocol/call.ts';
import { digest } from '../runtime/digest.ts';
import { KeyedCounter } from '../runtime/keyed-counter.ts';
import { SingleFlight } from '../runtime/single-flight.ts';
import type { State } from '../state/state.ts';

const LIFETIME_MS = 7 * 24 * 3_600_000;
/** A replica that dies leaves its entries behind. Past this many, a caller's oldest half is dropped. */
const MAX_ENTRIES = 4000;
const REMEMBERED_MS = 10_000;

/** One session that a caller has with a legacy server. */
export interface SessionName {
  readonly server: string;
  readonly caller: string;
  /** The host's session that it belongs to. Empty if it serves any host of the caller's with the same capabilities. */
  readonly hostSession: string;
  /** Tells it from every other session of the caller's with that server. */
  readonly key: string;
}

/**
 * Which servers each caller has a session of their own with, on any replica. One read answers for all servers, so a
 * host that lists or listens costs the store the same however many there are. It may name a session that has gone.
 */
export class SessionIndex {
  readonly opened: Topic<SessionName>;
  private readonly openHere = new KeyedCounter();
  private readonly seenLately = new LRUCache<string, true>({ max: 50_000, ttl: REMEMBERED_MS });
  private readonly reads = new SingleFlight<Set<string>>();

  constructor(private readonly state: Pick<State, 'store' | 'bus'>) {
    this.opened = state.bus.topic('session-opened');
    this.opened.subscribe((name) => this.seenLately.set(localKey(name), true));
  }

  /** While the store is unavailable, only this replica's sessions are known. */
  has(server: string, { caller: { key: caller }, session }: Call): boolean | Promise<boolean> {
    if (caller === NOBODY.key) return false;
    const names = (session ? [session, ''] : ['']).map((hostSession) => ({ server, caller, hostSession }));
    if (names.map(localKey).some((key) => this.openHere.of(key) > 0 || this.seenLately.has(key))) return true;
    if (!this.state.store.reachable) return false;
    return this.reads
      .run(caller, () => this.read(caller))
      .then((stored) => {
        const found = names.find((name) => stored.has(prefixOf(name)));
        if (found) this.seenLately.set(localKey(found), true);
        return found !== undefined;
      });
  }

  /** Counts a session as open on this replica, until the returned function is called. */
  track(name: SessionName): () => void {
    this.openHere.add(localKey(name), 1);
    return () => this.openHere.add(localKey(name), -1);
  }

  /** Never rejects: without the store, a session cannot be found from another replica anyway. */
  async add(name: SessionName, isNew: boolean): Promise<void> {
    await this.write(name, String(Date.now()));
    if (isNew) void this.opened.publish(name);
  }

  remove(name: SessionName): Promise<void> {
    this.seenLately.delete(localKey(name));
    return this.write(name, undefined);
  }

  private write(name: SessionName, value: string | undefined): Promise<void> {
    const field = `${prefixOf(name)}\n${digest(name.key, 9)}`;
    return this.state.store.putFields(recordOf(name.caller), { [field]: value }, LIFETIME_MS).catch(() => {});
  }

  private async read(caller: string): Promise<Set<string>> {
    const { store } = this.state;
    const entries = [...(await store.fields(recordOf(caller)).catch(() => []))];
    if (entries.length > MAX_ENTRIES) {
      const oldest = entries.sort(([, a], [, b]) => Number(a) - Number(b)).slice(0, MAX_ENTRIES / 2);
      store
        .putFields(recordOf(caller), Object.fromEntries(oldest.map(([field]) => [field, undefined])), LIFETIME_MS)
        .catch(() => {});
    }
    return new Set(entries.map(([field]) => field.split('\n')[0] as string));
  }
}

function recordOf(caller: string): string {
  return `sessions-of:${caller}`;
}

function prefixOf({ server, hostSession }: Omit<SessionName, 'key'>): string {
  return `${server} ${hostSession}`;
}

function localKey(name: Omit<SessionName, 'key'>): string {
  return `${name.caller} ${prefixOf(name)}`;
}
