import { isDeepStrictEqual } from 'node:util';
import type { ItemProblem } from '../protocol/item.ts';
import { capabilityFor, LISTS, type ListMethod } from '../protocol/methods.ts';
import type { Log } from '../telemetry/log.ts';
import type { Server } from '../upstream/server.ts';
import type { Arrival, Catalog } from './catalog.ts';
import { type Change, type Invalidation, notificationFor } from './changes/invalidation.ts';
import type { Watches } from './changes/watches.ts';
import { isFresh } from './freshness.ts';
import { FOR_BROWSING } from './lookup.ts';
import { DISCOVER, type Snapshot } from './snapshot.ts';
import { WATCHED_LEGACY_MS } from './snapshot-store.ts';

const MAX_REPORTED = 100;
/** Some lists differ every time. Hosts that list again whenever they are told must not be kept at it. */
const ANNOUNCE_AGAIN_MS = 10_000;

/** Tells listening hosts, on every replica, when a list turns out to have changed unannounced. */
export function announceDifferences(catalog: Catalog, invalidation: Invalidation): void {
  /** The pause after each announcement, and whether another is due when it ends. */
  const pauses = new Map<string, { isDue: boolean }>();
  const announce = (key: string, change: Change) => {
    const pause = { isDue: false };
    pauses.set(key, pause);
    void invalidation.publish(change);
    setTimeout(() => (pause.isDue ? announce(key, change) : pauses.delete(key)), ANNOUNCE_AGAIN_MS).unref();
  };
  catalog.onArrival(({ server, method, owner, snapshot, previous, substitute }) => {
    const notification = notificationFor(method);
    const toldAt = Math.max(
      invalidation.announcedAt(server.name, method),
      owner === undefined ? 0 : invalidation.changedFor(server.name, method, owner),
    );
    const held = substitute ?? (previous && previous.askedAt > toldAt ? previous : undefined);
    const key = `${server.name} ${method} ${owner}`;
    if (!notification || !held || held.items.digest === snapshot.items.digest) return;
    const pause = pauses.get(key);
    if (!pause) announce(key, { server: server.name, notification, caller: owner, toldBy: 'gateway' });
    // A host that the gateway gave an older list has no other way to learn of the new one.
    else if (substitute) pause.isDue = true;
  });
}

/** A snapshot that is kept must not outlive a change that its server announces, whether or not a host is listening. */
export function watchWhatIsKept(catalog: Catalog, watches: Watches, idleSessionMs: number): void {
  const watch = async ({ server, call, method, owner, snapshot, need }: Arrival) => {
    if (owner !== undefined || method === DISCOVER) return;
    // Watching a legacy server keeps a session or a process open, which only hosts' own lists are worth.
    const isLegacy = server.upstream.commonSession?.(call) !== undefined;
    if (isLegacy ? !need.allowOlder : !isFresh(snapshot.freshness)) return;
    const { result } = catalog.latestOf(server, DISCOVER) ?? (await catalog.get(server, call, DISCOVER, FOR_BROWSING));
    if (!capabilityFor(result.get('capabilities'), method)?.get('listChanged')?.isTrue) return;
    const until = isLegacy
      ? performance.now() + Math.min(WATCHED_LEGACY_MS, idleSessionMs)
      : snapshot.freshness.expiresAt;
    watches.keep(server, call, until);
  };
  catalog.onArrival((arrival) => void watch(arrival).catch(() => {}));
}

/** Logs what is wrong with a list, whenever that changes. */
export function reportFlaws(catalog: Catalog, log: Log): void {
  catalog.onArrival(({ server, method, snapshot }) => {
    const latest = catalog.latestOf(server, method);
    const [withheld, { unusedOverrides }] = [flawsOf(snapshot), snapshot.items];
    if (withheld.length > 0 && !isDeepStrictEqual(withheld, flawsOf(latest)))
      log.warn({ server: server.name, method, withheld }, 'Part of a list is withheld from hosts.');
    if (unusedOverrides.length > 0 && !isDeepStrictEqual(unusedOverrides, latest?.items.unusedOverrides))
      log.warn({ server: server.name, unusedOverrides }, 'Some overrides in "tools" have no effect.');
  });
}

/** What hosts are not shown of the server's latest lists, and why. */
export function withheldOf(catalog: Catalog, server: Server): ItemProblem[] {
  const flaws = (Object.keys(LISTS) as ListMethod[]).flatMap((method) => flawsOf(catalog.latestOf(server, method)));
  return [...(server.openApi?.withheld.slice(0, MAX_REPORTED) ?? []), ...flaws];
}

function flawsOf(snapshot: Snapshot | undefined): ItemProblem[] {
  const rest = snapshot?.problem ? [{ name: `The rest of ${snapshot.method}`, reason: snapshot.problem }] : [];
  return [...rest, ...(snapshot?.items.withheld.slice(0, MAX_REPORTED) ?? [])];
}
