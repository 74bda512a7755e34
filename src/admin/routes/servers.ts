import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Server } from '../../upstream/server.ts';
import { ApiError, author, described, parsed } from '../api.ts';
import type { AdminParts } from '../parts.ts';
import { type Reporter, serverReport } from '../server-report.ts';

export type Named = { Params: { name: string } };

const tag = 'Servers';
export const params = { name: "The server's name." };
const query = z.object({
  wait: z.stringbool().default(true).describe('`false` answers at once with what was last found, for polling.'),
});
const saved = z.object({ name: z.string().describe('The slug under which it is served.') });
const IN_FILE = 'The name belongs to the config file.';
const CHANGED = '`If-Match` or `If-None-Match` does not hold.';

export function serverNamed({ registry }: AdminParts, name: string): Server {
  const server = registry.get(name);
  if (!server) throw new ApiError(404, 'There is no such server. GET /api/servers lists them.');
  return server;
}

export function serverRoutes(parts: AdminParts, reportOn: Reporter): FastifyPluginAsync {
  const { registry, gateway, telemetry, parseServerEntry, serverSchema } = parts;
  const { registered } = registry;

  const refuseIfInFile = (name: string) => {
    if (!registry.isFromFile(name) && !gateway.endpoints.isGroup(name)) return;
    throw new ApiError(409, `"${name}" is defined in the config file. Change it there.`);
  };
  const changed = () => new ApiError(412, 'The entry is not as you last saw it. Read it again.');

  return async (app) => {
    app.get(
      '/servers',
      described({
        tag,
        summary: 'List the servers, with their health',
        query,
        responses: { 200: ['The servers.', z.object({ servers: z.array(serverReport) })] },
      }),
      async (request) => {
        const { wait } = parsed(query, request.query);
        return { servers: await Promise.all(registry.servers().map((server) => reportOn(server, wait))) };
      },
    );

    app.get<Named>(
      '/servers/:name',
      described({
        tag,
        summary: 'Read one server',
        params,
        responses: { 200: ['The server. One of the API has an `ETag`.', serverReport], 404: 'There is none.' },
      }),
      async (request, reply) => {
        const server = serverNamed(parts, request.params.name);
        const etag = registered.etag(server.name);
        if (etag) reply.header('etag', `"${etag}"`);
        return reportOn(server, true);
      },
    );

    app.put<Named>(
      '/servers/:name',
      described({
        tag,
        summary: 'Add or replace a server',
        params,
        body: serverSchema,
        responses: {
          200: ['It is replaced.', saved],
          201: ['It is added.', saved],
          400: 'The entry is invalid, or names a command, a variable or a file.',
          409: IN_FILE,
          412: CHANGED,
        },
      }),
      async (request, reply) => {
        const entry = parseServerEntry(request.params.name, request.body);
        if ('problems' in entry) throw new ApiError(400, entry.problems.join(' '));
        const { slug: name } = entry;
        refuseIfInFile(name);
        await registered.refresh();
        const before = registered.etag(name);
        if (!(await registered.put(name, request.body, { ifMatch: conditionOf(request, before) }))) {
          throw request.headers['if-none-match'] === '*'
            ? new ApiError(412, 'There is already a server of this name.')
            : changed();
        }
        telemetry.audit.event('server.put', { server: name, ...author(request) });
        return reply
          .code(before ? 200 : 201)
          .header('etag', `"${registered.etag(name)}"`)
          .send({ name });
      },
    );

    app.delete<Named>(
      '/servers/:name',
      described({
        tag,
        summary: 'Remove a server. Its calls in flight finish',
        params,
        responses: { 204: 'It is removed.', 404: 'There is none.', 409: IN_FILE, 412: CHANGED },
      }),
      async (request, reply) => {
        const { name } = request.params;
        await registered.refresh();
        const before = registered.etag(name);
        if (!before) {
          refuseIfInFile(name);
          throw new ApiError(404, 'There is no such server.');
        }
        if (!(await registered.delete(name, { ifMatch: conditionOf(request, before) }))) throw changed();
        telemetry.audit.event('server.deleted', { server: name, ...author(request) });
        await gateway.pinning.forget(name);
        return reply.code(204).send();
      },
    );
  };
}

/** RFC 9110 §13.1, as the table takes it: the tag that must be current, or `null` if there must be no entry. */
function conditionOf({ headers }: FastifyRequest, current: string | undefined): string | null | undefined {
  if (headers['if-none-match'] === '*') return null;
  const tags = headers['if-match']?.split(',').map((each) => each.trim().replaceAll('"', ''));
  if (!tags) return undefined;
  return current !== undefined && (tags.includes('*') || tags.includes(current)) ? current : '';
}
