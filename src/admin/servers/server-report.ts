import { withheldOf } from '../../catalog/arrivals.ts';
import type { Server } from '../../upstream/server.ts';
import type { Actor } from '../api/actor.ts';
import type { AdminParts } from '../parts.ts';
import type { Replicas } from '../replicas.ts';
import type { ServerReport } from '../schemas/servers.ts';
import { currentFailure } from './failure.ts';
import type { ServerProbe } from './server-probe.ts';
import { labelOf } from './setting-changes.ts';
import { shownEntry } from './shown-entry.ts';

/** With `wait`, it asks the server first. Otherwise it reports what was last found. */
export type Reporter = (server: Server, actor: Actor, wait: boolean) => Promise<ServerReport>;

export function createReporter(
  { registry, fileChanges, gateway }: AdminParts,
  probe: ServerProbe,
  replicas: Replicas,
): Reporter {
  const pendingOn = async (server: Server, wait: boolean) => {
    // A list reaches the store in the background, and the probe may just have brought one in.
    if (wait) await gateway.pinning.pins.refresh(server.name, async () => {});
    return (await gateway.pinning.review(server, false)).pending.length;
  };

  return async (server, actor, wait) => {
    const result = await probe.of(server, wait);
    const inFile = registry.fileEntry(server.name);
    return {
      name: server.name,
      source: inFile ? 'file' : 'api',
      entry: shownEntry(server.entry, actor.is('admin')),
      changed: inFile ? fileChanges.inForce(server.name, inFile).map(labelOf) : [],
      health: server.health.state,
      ...(currentFailure(server) ?? result?.failure),
      replicas: replicas.viewsOf(server.name),
      checking: result === undefined,
      ...server.upstream.detected,
      inFlight: server.inFlight,
      tools: result?.tools,
      toolCount: result?.tools?.length,
      withheld: withheldOf(gateway.catalog, server),
      unusedOverrides: [...(gateway.catalog.latestOf(server, 'tools/list')?.items.unusedOverrides ?? [])],
      // Health is most wanted while the store is unavailable, so the report then goes without the count.
      pending: server.entry.pin ? await pendingOn(server, wait).catch(() => undefined) : undefined,
    };
  };
}
