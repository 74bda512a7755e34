import { z } from 'zod';
import type { ServerEntry } from '../config/schema/servers.ts';
import type { Server } from '../upstream/server.ts';
import type { AdminParts } from './parts.ts';
import { health, type Replicas } from './replicas.ts';
import type { ServerProbe } from './server-probe.ts';

const REDACTED = '(hidden)';

export const serverReport = z.object({
  name: z.string(),
  source: z.enum(['file', 'api']),
  entry: z.looseObject({}).describe('Its settings, without anything that may be a secret.'),
  health: health.describe('As this replica sees it.'),
  problem: z.string().optional().describe('The last failure.'),
  replicas: z
    .array(z.object({ replica: z.string(), health, problem: z.string().optional() }))
    .describe('As each replica saw it when it last sent it something.'),
  checking: z.boolean().describe('With `wait=false`: it has been asked for the first time, and has not answered yet.'),
  era: z.enum(['modern', 'legacy']).optional(),
  transport: z.enum(['http', 'sse', 'stdio']).optional(),
  inFlight: z.int().describe('On this replica.'),
  tools: z.array(z.object({ name: z.string(), description: z.string().optional() })).optional(),
  withheld: z.array(z.object({ name: z.string(), reason: z.string() })).describe('Malformed items, kept from hosts.'),
  pending: z.int().optional().describe('With `pin`: how many definitions wait for approval.'),
});

export type Reporter = (server: Server, wait: boolean) => Promise<z.infer<typeof serverReport>>;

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
