import { type Freshness, lasting, narrowest } from '../../catalog/freshness.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Log } from '../../telemetry/log.ts';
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
  log: Log,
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
      log.warn({ err: outcome.reason, server: server.name, requestId: call.record.requestId }, 'A server is left out.');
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
