import type { Catalog } from '../../../catalog/catalog.ts';
import type { Call } from '../../../protocol/call.ts';
import type { Server } from '../../../upstream/server.ts';
import { LIST_OF } from '../../routing/resolve-name.ts';
import type { Step } from '../step.ts';

const ASK_AGAIN_MS = 10_000;

/**
 * Notes whether the server lists the tool or prompt, since only such a name may label a metric. No call waits for
 * this: a replica that has not seen a server's tools fetches them in the background, once the server has been reached.
 */
export function noteListed({ catalog }: { catalog: Catalog }): Step {
  const askedAt = new WeakMap<Server, number>();

  const fetchTools = async (server: Server, call: Call) => {
    const now = performance.now();
    if (!server.upstream.detected.transport || now - (askedAt.get(server) ?? -ASK_AGAIN_MS) < ASK_AGAIN_MS) return;
    // It must not take the place of someone's call.
    if (server.inFlight + 2 > server.entry.maxInFlight / 2) return;
    askedAt.set(server, now);
    await catalog.get(server, call, 'tools/list', {});
  };

  return {
    request({ server, target: { kind, name }, call, item }) {
      if (!server || (kind !== 'tool' && kind !== 'prompt')) return;
      call.record.listed = (item ?? catalog.lastSeen(server, call, LIST_OF[kind], name)) !== undefined;
      if (kind === 'tool' && !catalog.latestOf(server, 'tools/list')) fetchTools(server, call).catch(() => {});
    },
  };
}
