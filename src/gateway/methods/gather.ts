import type { Catalog } from '../../catalog/catalog.ts';
import type { ListRetry } from '../../catalog/fetching/list-retry.ts';
import { type Freshness, lasting, narrowest } from '../../catalog/freshness.ts';
import { FOR_HOST, FOR_MERGING } from '../../catalog/lookup.ts';
import { ServerError } from '../../catalog/server-error.ts';
import { type CatalogMethod, DISCOVER, type Snapshot } from '../../catalog/snapshot.ts';
import { type Call, ignore } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import type { Server } from '../../upstream/server.ts';
import type { View } from '../routing/view.ts';

/** A whole that lacks a part should be asked for again soon. */
const INCOMPLETE_TTL_MS = 2000;

export interface Gathered<T> {
  readonly parts: readonly { server: Server; value: T }[];
  readonly failed: readonly Server[];
}

/** Asks servers side by side, and fails only when all of them do. A server with nothing to give is no failure. */
export async function gather<T>(
  servers: readonly Server[],
  call: Call,
  ask: (server: Server) => T | undefined | Promise<T | undefined>,
): Promise<Gathered<T>> {
  const settled = await Promise.allSettled(servers.map(async (server) => ask(server)));
  if (call.cancellation.reason) throw call.cancellation.reason;
  const parts: { server: Server; value: T }[] = [];
  const failed: Server[] = [];
  for (const [i, outcome] of settled.entries()) {
    const server = servers[i] as Server;
    if (outcome.status === 'rejected') {
      if (servers.length === 1) throw outcome.reason;
      failed.push(server);
    } else if (outcome.value !== undefined) parts.push({ server, value: outcome.value });
  }
  if (failed.length === 0 || failed.length < servers.length) return { parts, failed };
  throw new Fault('server_unreachable', `No server answered (${namesOf(failed)}). Try again shortly.`);
}

export function freshnessOfWhole({ parts, failed }: Gathered<{ freshness: Freshness }>, view: View): Freshness {
  const whole = narrowest(parts.map((part) => part.value.freshness));
  if (failed.length > 0) return narrowest([whole, lasting(INCOMPLETE_TTL_MS, false)]);
  return view.perCaller ? { ...whole, isPublic: false } : whole;
}

export function namesOf(servers: readonly Server[]): string {
  return servers.map((server) => server.name).join(', ');
}

/** What each of an endpoint's servers gives for a host's discovery or list request. */
export function gatherSnapshots(
  { catalog, listRetry }: { catalog: Catalog; listRetry: ListRetry },
  { endpoint }: View,
  servers: readonly Server[],
  call: Call,
  requestFor: (server: Server) => Message = () => call.request,
): Promise<Gathered<Snapshot>> {
  const method = call.request.method as CatalogMethod;
  return gather(servers, call, async (server) => {
    const request = requestFor(server);
    if (endpoint.singleServer) {
      const snapshot = await catalog.get(server, { ...call, request }, method, FOR_HOST);
      if (snapshot.absent) throw new ServerError(snapshot.absent);
      return snapshot;
    }
    const part = { ...call, request, notify: ignore };
    try {
      return await (method === DISCOVER
        ? catalog.get(server, part, method, FOR_MERGING)
        : catalog.offered(server, part, method, FOR_MERGING));
    } catch (error) {
      listRetry.leftOut(server, part, error);
      throw error;
    }
  });
}
