import type { IncomingHttpHeaders } from 'node:http';
import type { Server } from '../../upstream/server.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { deleteServer, getServer, listServers, putServer } from '../schemas/servers.ts';
import type { Reporter } from '../server-report.ts';

export function serverNamed({ registry }: AdminParts, name: string): Server {
  const server = registry.get(name);
  if (!server) throw new ApiError(404, 'There is no such server. GET /api/servers lists them.');
  return server;
}

export function serverRoutes(parts: AdminParts, reportOn: Reporter): Route[] {
  const { registry, gateway, telemetry, parseServerEntry } = parts;
  const { registered } = registry;

  const refuseIfInFile = (name: string) => {
    if (!registry.isFromFile(name) && !gateway.endpoints.isGroup(name)) return;
    throw new ApiError(409, `"${name}" is defined in the config file. Change it there.`);
  };
  const changed = () => new ApiError(412, 'The entry is not as you last saw it. Read it again.');

  return [
    route(listServers, async ({ query }) => ({
      servers: await Promise.all(registry.servers().map((server) => reportOn(server, query.wait))),
    })),

    route(getServer, async ({ params, reply }) => {
      const server = serverNamed(parts, params.server);
      const etag = registered.etag(server.name);
      if (etag) reply.header('etag', `"${etag}"`);
      return reportOn(server, true);
    }),

    route(putServer, async ({ actor, params, body, headers, reply }) => {
      const entry = parseServerEntry(params.server, body);
      if ('problems' in entry) throw new ApiError(400, entry.problems.join(' '));
      const { slug: name } = entry;
      refuseIfInFile(name);
      await registered.refresh();
      const before = registered.etag(name);
      if (!(await registered.put(name, body, { ifMatch: conditionOf(headers, before) }))) {
        throw headers['if-none-match'] === '*'
          ? new ApiError(412, 'There is already a server of this name.')
          : changed();
      }
      telemetry.audit.event('server.put', { server: name, ...actor.audit });
      reply.code(before ? 200 : 201).header('etag', `"${registered.etag(name)}"`);
      return { name };
    }),

    route(deleteServer, async ({ actor, params: { server: name }, headers }) => {
      await registered.refresh();
      const before = registered.etag(name);
      if (!before) {
        refuseIfInFile(name);
        throw new ApiError(404, 'There is no such server.');
      }
      if (!(await registered.delete(name, { ifMatch: conditionOf(headers, before) }))) throw changed();
      telemetry.audit.event('server.deleted', { server: name, ...actor.audit });
      await gateway.pinning.forget(name);
    }),
  ];
}

/** RFC 9110 §13.1, as the table takes it: the tag that must be current, or `null` if there must be no entry. */
function conditionOf(headers: IncomingHttpHeaders, current: string | undefined): string | null | undefined {
  if (headers['if-none-match'] === '*') return null;
  const tags = headers['if-match']?.split(',').map((each) => each.trim().replaceAll('"', ''));
  if (!tags) return undefined;
  return current !== undefined && (tags.includes('*') || tags.includes(current)) ? current : '';
}
