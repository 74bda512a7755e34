import type { Server } from '../../upstream/server.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { getServer, listServers } from '../schemas/servers.ts';
import { tableOf } from '../servers/server-edit.ts';
import type { Reporter } from '../servers/server-report.ts';

export function serverNamed({ registry }: AdminParts, name: string): Server {
  const server = registry.get(name);
  if (!server) throw new ApiError(404, 'There is no such server. GET /api/servers lists them.');
  return server;
}

export function serverRoutes(parts: AdminParts, reportOn: Reporter): Route[] {
  return [
    route(listServers, async ({ actor, query }) => {
      const visible = parts.registry.servers().filter(({ name }) => actor.sees(name));
      const servers = await Promise.all(visible.map((server) => reportOn(server, actor, query.wait)));
      return { servers: query.tools ? servers : servers.map((report) => ({ ...report, tools: undefined })) };
    }),

    route(getServer, async ({ actor, params, query, reply }) => {
      const server = serverNamed(parts, params.server);
      const etag = tableOf(parts, server.name).etag(server.name);
      if (etag) reply.header('etag', `"${etag}"`);
      return reportOn(server, actor, query.wait);
    }),
  ];
}
