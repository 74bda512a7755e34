import { isExtensionList } from '../protocol/methods.ts';
import type { Cache } from './cache.ts';
import type { Invalidation } from './changes/invalidation.ts';
import type { Watches } from './changes/watches.ts';
import { isFresh } from './freshness.ts';
import type { Lookup, Need } from './lookup.ts';
import type { Snapshot } from './snapshot.ts';

/** A legacy server gives no lifetimes. Its shared snapshots are fresh for this long, or longer while it is watched. */
const LEGACY_MS = 10_000;
export const WATCHED_LEGACY_MS = 5 * 60_000;

/** Decides which snapshot is whose, and how long each is fresh. */
export class SnapshotStore {
  constructor(
    private readonly cache: Cache,
    private readonly invalidation: Invalidation,
    private readonly watches: Watches,
  ) {}

  /** The key of the lookup's own audience. */
  keyOf({ server, call, method, owner }: Lookup): string {
    const key = this.cache.sharedKey(server, call, method);
    return owner === undefined ? key : this.cache.privateKey(key, call);
  }

  changedAt({ server, method, owner }: Lookup): number {
    return this.invalidation.changedAt(server.name, method, owner);
  }

  /** A snapshot that is good enough for `need`, without asking the server. */
  current(lookup: Lookup, { maxAgeMs = 0, allowOlder }: Need): Snapshot | undefined {
    const { server, call, method, owner } = lookup;
    const changedAt = this.changedAt(lookup);
    const key = this.cache.sharedKey(server, call, method);
    const shared = this.cache.get<Snapshot>(key);
    if (shared && shared.askedAt > changedAt) {
      if (shared.freshness.isPublic && isFresh(shared.freshness)) return shared;
      const age = performance.now() - shared.answeredAt;
      if (owner === undefined && (age < maxAgeMs || (allowOlder && age < this.legacyLifetime(lookup, shared))))
        return shared;
    }
    const own = this.cache.get<Snapshot>(this.cache.privateKey(key, call));
    if (!own || own.askedAt <= changedAt) return undefined;
    return isFresh(own.freshness) || performance.now() - own.answeredAt < maxAgeMs ? own : undefined;
  }

  /** The newest snapshot that the caller may be shown, however old. */
  last({ server, call, method, owner }: Lookup): Snapshot | undefined {
    const { identifiesCallers } = server.upstream;
    const key = this.cache.sharedKey(server, call, method);
    let own = this.cache.get<Snapshot>(this.cache.privateKey(key, call));
    // It may be that of an account which the caller has since disconnected.
    if (own && identifiesCallers && own.askedAt <= this.invalidation.changedFor(server.name, method, call.caller.key))
      own = undefined;
    if (own && owner !== undefined) return own;
    const shared = this.cache.get<Snapshot>(key);
    return shared && !isForOneToken(shared) && shared.askedAt > (own?.askedAt ?? 0) ? shared : own;
  }

  /** Returns the snapshot that it replaces, if any. */
  keep(lookup: Lookup, snapshot: Snapshot): Snapshot | undefined {
    const { server, call, method, owner } = lookup;
    const previous = this.cache.get<Snapshot>(this.keyOf(lookup));
    if (previous && previous.askedAt > snapshot.askedAt) return undefined;
    const key = this.cache.sharedKey(server, call, method);
    // Where people connect accounts, one who has not must never be answered from the cache.
    const isPublic = snapshot.freshness.isPublic && !server.upstream.connectTool;
    if (owner === undefined || isPublic) this.cache.set(key, snapshot);
    if (owner !== undefined || isForOneToken(snapshot)) this.cache.set(this.cache.privateKey(key, call), snapshot);
    return previous;
  }

  private legacyLifetime({ server, call, method }: Lookup, { askedAt }: Snapshot): number {
    const session = server.upstream.commonSession?.(call);
    if (!session) return 0;
    // A server does not announce that a skill's digests have changed.
    if (isExtensionList(method)) return LEGACY_MS;
    const watchedSince = Math.max(session.listeningSince, this.watches.watchedSince(server, call, method));
    return watchedSince <= askedAt ? WATCHED_LEGACY_MS : LEGACY_MS;
  }
}

/** The server gave it a lifetime, and asked that it stay with one token. */
function isForOneToken({ freshness, answeredAt }: Snapshot): boolean {
  return !freshness.isPublic && freshness.expiresAt > answeredAt;
}
