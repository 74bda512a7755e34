import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import { randomId } from '../../state/keys.ts';
import type { WriteOptions } from '../../state/tables/table.ts';
import type { OperationSummary } from '../../upstream/openapi/operation.ts';
import type { Actor } from '../api/actor.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import {
  deleteServer,
  patchServer,
  putServer,
  resetServer,
  type ToolPreview,
  testServer,
} from '../schemas/server-edits.ts';
import { amendment, refuseIfInFile, replacement, type ServerEdit, tableOf } from '../servers/server-edit.ts';
import { masked, secretMask } from '../servers/shown-entry.ts';
import { previewTools } from '../servers/tool-preview.ts';

export function serverEditRoutes(parts: AdminParts): Route[] {
  const { config, registry, fileChanges, gateway, telemetry } = parts;
  const { registered } = registry;
  const { audit } = telemetry;

  async function save(name: string, { table, row }: ServerEdit, ifMatch: WriteOptions['ifMatch'], reply: FastifyReply) {
    if (!(await table.put(name, row, { ifMatch }))) throw changedMeanwhile();
    reply.header('etag', `"${table.etag(name)}"`);
  }
  const record = (event: string, server: string, actor: Actor, settings?: string[]) =>
    audit.event(event, { server, settings, ...actor.audit });

  return [
    route(putServer, async ({ actor, params: { server: name }, body, headers, reply }) => {
      await registered.refresh();
      const edit = replacement(parts, actor, name, body);
      const etag = registered.etag(name) ?? null;
      if (!etag) reply.code(201);
      const ifMatch = precondition(headers, etag);
      // An owner's entry was allowed by comparing it with the stored one, so that must still be there.
      await save(name, edit, actor.is('admin') ? ifMatch : etag, reply);
      record('server.put', name, actor, edit.settings);
      return { name };
    }),

    route(patchServer, async ({ actor, params: { server: name }, body, headers, reply }) => {
      await tableOf(parts, name).refresh();
      const edit = amendment(parts, actor, name, body);
      const etag = edit.table.etag(name) ?? null;
      precondition(headers, etag);
      await save(name, edit, etag, reply);
      record('server.changed', name, actor, edit.settings);
      return { name };
    }),

    route(resetServer, async ({ actor, params: { server: name } }) => {
      await fileChanges.table.refresh();
      if (!fileChanges.table.get(name)) throw new ApiError(404, 'The API has made no change to such a server.');
      await fileChanges.table.delete(name);
      record('server.reset', name, actor);
    }),

    route(deleteServer, async ({ actor, params: { server: name }, headers }) => {
      await registered.refresh();
      const etag = registered.etag(name);
      if (!etag) {
        refuseIfInFile(parts, name);
        throw new ApiError(404, 'There is no such server.');
      }
      if (!(await registered.delete(name, { ifMatch: precondition(headers, etag) }))) throw changedMeanwhile();
      record('server.deleted', name, actor);
      await gateway.pinning.forget(name);
    }),

    route(testServer, async ({ actor, params: { server: name }, body: { entry: written, changes = {} } }) => {
      const { entry, settings } =
        written === undefined ? amendment(parts, actor, name, changes) : replacement(parts, actor, name, written);
      record('server.tested', name, actor, settings);
      const { checkServer } = await import('../check/server.ts');
      // Sessions and processes are shared under a digest of the entry, and a test must not close the served ones.
      const apart = { ...entry, test: randomId() };
      let tools: ToolPreview[] = [];
      let operations: OperationSummary[] | undefined;
      const findings = await checkServer(name, apart, config, {
        registry,
        onTools(items) {
          tools = previewTools(entry, items);
        },
        onOperations(all) {
          operations = [...all];
        },
      });
      const mask = secretMask(entry);
      return {
        ok: findings.every(({ ok }) => ok),
        findings: findings.map((finding) => ({ ...finding, found: mask(finding.found) })),
        tools: masked<ToolPreview[]>(tools, mask),
        operations,
      };
    }),
  ];
}

/** Checks the preconditions of RFC 9110 §13.1. If there is one, it returns `current`, which is `null` for no row. */
function precondition(headers: IncomingHttpHeaders, current: string | null): WriteOptions['ifMatch'] {
  if (headers['if-none-match'] === '*' && current) throw new ApiError(412, 'There is already a server of this name.');
  const tags = headers['if-match']?.split(',').map((each) => each.trim().replaceAll('"', ''));
  if (tags && !(current && (tags.includes('*') || tags.includes(current)))) throw changedMeanwhile();
  return tags || headers['if-none-match'] === '*' ? current : undefined;
}

function changedMeanwhile(): ApiError {
  return new ApiError(412, 'The entry is not as you last saw it. Read it again.');
}
