import { LRUCache } from 'lru-cache';
import type { Topic } from '../../../cluster/bus.ts';
import type { Json } from '../../../json/json.ts';
import { Fault, unavailable } from '../../../protocol/errors.ts';
import { SlotSet } from '../../../runtime/slot-set.ts';
import type { State } from '../../../state/state.ts';
import type { Exchange } from '../../http/exchange.ts';
import type { Profile } from './handshake.ts';
import { HostSession } from './session.ts';
import type { Settings } from './session-bucket.ts';
import { SessionStore } from './session-store.ts';

/** How long a cached session is trusted. Changes are broadcast, so this matters only to a replica that missed one. */
const TRUST_MS = 5000;
/** Most hosts never end a session, so one that goes unused this long leaves the cache. */
const CACHED_MS = 60_000;
const MAX_CACHED = 10_000;
const MAX_CACHED_ID_BYTES = 4 * 1024 * 1024;

type SessionEvent =
  | { kind: 'changed'; id: string; level: string | undefined }
  | { kind: 'ended'; name: string }
  | { kind: 'cancelled'; name: string; request: unknown };

interface Cached {
  readonly session: HostSession;
  trustedUntil: number;
  /** When it was last known to be live, in milliseconds since the epoch. */
  liveAt: number;
  checking?: Promise<void> | undefined;
}

/** The sessions of legacy hosts. Each replica keeps those in use, so that a call needs no unsealing and no store. */
export class SessionCache {
  /** What is being served on this replica, for a cancellation or the end of a session to find. */
  readonly serving = new SlotSet<{ exchange: Exchange; session: HostSession }>();
  private readonly cache = new LRUCache<string, Cached>({
    max: MAX_CACHED,
    maxSize: MAX_CACHED_ID_BYTES,
    sizeCalculation: (_cached, id) => id.length,
    ttl: CACHED_MS,
    updateAgeOnGet: true,
  });
  /** When each was found ended, by name. These stay ended while the store is unavailable. */
  private readonly ended = new LRUCache<string, number>({
    max: MAX_CACHED,
    dispose: (at, _name, reason) => {
      if (reason === 'evict') this.remembersSince = Math.max(this.remembersSince, at + 1);
    },
  });
  /** A session may have ended before this without being in `ended`. */
  private remembersSince = Date.now();
  private purgedAt = 0;
  private readonly sessionStore: SessionStore;
  private readonly events: Topic<SessionEvent>;

  constructor(
    private readonly state: Pick<State, 'store' | 'keys' | 'bus' | 'members'>,
    private readonly lifetimeMs: number,
  ) {
    this.sessionStore = new SessionStore(state.store, lifetimeMs);
    this.events = state.bus.topic('host-sessions');
    this.events.subscribe((event) => this.onEvent(event));
  }

  /** Resolves with the new session's id. */
  async open(callerKey: string, endpoint: string, profile: Profile): Promise<string> {
    return HostSession.seal(this.state.keys, await this.sessionStore.issue(callerKey), endpoint, profile);
  }

  /** Only a promise if the store has to be asked. */
  find(id: string, callerKey: string, endpoint: string): HostSession | Promise<HostSession> {
    const cached = this.cache.get(id) ?? this.unseal(id, callerKey, endpoint);
    const { session } = cached;
    if (session.callerKey !== callerKey || session.endpoint !== endpoint) throw noSession();
    if (performance.now() < cached.trustedUntil) return this.live(session);
    if (!this.state.store.reachable) return this.admit(cached);
    return (cached.checking ?? this.check(cached)).then(() => this.admit(cached));
  }

  /** As the store has them now. */
  async settings(session: HostSession): Promise<Settings> {
    this.state.members.rejoin();
    return this.adopt(this.live(session), await this.sessionStore.read(session));
  }

  /** Resolves when the change holds on every replica. */
  async change(session: HostSession, change: (settings: Settings) => Settings): Promise<void> {
    const { level } = this.adopt(session, await this.sessionStore.change(session, change));
    await this.events.broadcast({ kind: 'changed', id: session.id, level });
  }

  async end(session: HostSession): Promise<void> {
    await this.sessionStore.end(session);
    await this.events.broadcast({ kind: 'ended', name: session.name });
  }

  async cancel({ name }: HostSession, request: Json): Promise<void> {
    await this.events.broadcast({ kind: 'cancelled', name, request: request.parse() });
  }

  private unseal(id: string, callerKey: string, endpoint: string): Cached {
    const session = HostSession.open(this.state.keys, id, callerKey, endpoint);
    if (!session) throw noSession();
    if (performance.now() - this.purgedAt > TRUST_MS) {
      this.cache.purgeStale();
      this.purgedAt = performance.now();
    }
    const cached = { session, trustedUntil: 0, liveAt: session.issuedAt };
    this.cache.set(id, cached);
    return cached;
  }

  /** While the store is unavailable, a session is served only if this replica would have been notified of its end. */
  private admit({ session, liveAt }: Cached): HostSession {
    this.live(session);
    if (liveAt >= this.remembersSince) return session;
    throw unavailable("The session cannot be checked while the gateway's store is unavailable. Try again shortly.");
  }

  private live(session: HostSession): HostSession {
    if (this.ended.has(session.name) || Date.now() - session.issuedAt >= this.lifetimeMs) throw noSession();
    return session;
  }

  private check(cached: Cached): Promise<void> {
    const trustedUntil = performance.now() + TRUST_MS;
    const settle = (trusted: boolean) => {
      if (trusted) cached.liveAt = Math.max(Date.now(), this.remembersSince);
      // An event that arrived meanwhile has invalidated this check, since what it read may be older.
      if (cached.checking !== checking) return;
      cached.checking = undefined;
      if (trusted) cached.trustedUntil = trustedUntil;
    };
    const checking: Promise<void> = this.settings(cached.session).then(
      () => settle(true),
      () => settle(false),
    );
    cached.checking = checking;
    return checking;
  }

  private adopt(session: HostSession, settings: Settings | undefined): Settings {
    if (settings) {
      session.setLevel(settings.level);
      return settings;
    }
    this.ended.set(session.name, Date.now());
    throw noSession();
  }

  private onEvent(event: SessionEvent): void {
    if (event.kind === 'changed') {
      const cached = this.cache.peek(event.id);
      cached?.session.setLevel(event.level);
      // Events from two replicas can arrive in either order, so the store is read again.
      if (cached) Object.assign(cached, { trustedUntil: 0, checking: undefined });
      return;
    }
    if (event.kind === 'ended') this.ended.set(event.name, Date.now());
    for (const { exchange, session } of this.serving) {
      if (session.name !== event.name) continue;
      if (event.kind === 'ended') exchange.cancellation.cancel(new Fault('cancelled', 'The session was ended.'));
      else if (exchange.id?.parse() === event.request) exchange.cancellation.cancel(new CancelledByHost());
    }
  }
}

/** The host cancelled the request, and expects no response. */
export class CancelledByHost extends Fault {
  constructor() {
    super('cancelled', 'The host cancelled the call.');
  }
}

/** Forged, foreign, expired and ended sessions all get the same answer. */
function noSession(): Fault {
  return new Fault('not_found', 'The session is unknown or has ended. Send initialize to start a new one.');
}
