import type { ServerEntry } from '../config/schema/servers.ts';
import type { Server } from '../upstream/server.ts';
import type { AdminParts } from './parts.ts';
import type { Replicas } from './replicas.ts';
import type { ServerReport } from './schemas/servers.ts';
import type { ServerProbe } from './server-probe.ts';

const REDACTED = '(hidden)';

export type Reporter = (server: Server, wait: boolean) => Promise<ServerReport>;

export function createReporter({ registry, gateway }: AdminParts, checkups: ServerProbe, replicas: Replicas): Reporter {
  const pendingOn = async (server: Server, wait: boolean) => {
    // A list reaches the store in the background, and the checkup may just have brought one in.
    if (wait) await gateway.pinning.pins.refresh(server.name, async () => {});
    return (await gateway.pinning.review(server, false)).pending.length;
  };

  return async (server, wait) => {
    const finding = await checkups.of(server, wait);
    return {
      name: server.name,
      source: registry.isFromFile(server.name) ? 'file' : 'api',
      entry: withoutSecrets(server.entry),
      health: server.health.state,
      problem: server.health.problem ?? finding?.problem,
      replicas: replicas.viewsOf(server.name),
      checking: finding === undefined,
      ...server.upstream.detected,
      inFlight: server.inFlight,
      tools: finding?.tools,
      withheld: gateway.catalog.withheld(server),
      // Health is most wanted while the store is away, so the report then goes without the count.
      pending: server.entry.pin ? await pendingOn(server, wait).catch(() => undefined) : undefined,
    };
  };
}

/** Names what may be shown, so that a setting added later is hidden until someone decides otherwise. */
function withoutSecrets({ url, headers, auth, command, type, protocol, shared, pin }: ServerEntry) {
  return {
    url: url?.map((each) => `${new URL(each).origin}${safePath(new URL(each))}`),
    headers: Object.fromEntries(Object.keys(headers).map((name) => [name, REDACTED])),
    auth: auth && { type: auth.type },
    command,
    type,
    protocol,
    shared,
    pin,
  };
}

/** Some hosted servers put the key in the query, or in a long segment of the path. */
function safePath({ pathname, search }: URL): string {
  return pathname.replace(/[^/]{20,}/g, REDACTED) + (search && `?${REDACTED}`);
}
