import { z } from 'zod';
import type { server } from '../../config/schema/servers.ts';
import { routeSchema } from './route-schema.ts';
import { NO_SERVER, serverParams } from './servers.ts';

const tag = 'Servers';
const path = '/servers/:server';
const INVALID = 'The entry is invalid, or names a command, a variable or a file.';
const IN_FILE = 'The name or the setting belongs to the config file.';
const CHANGED = '`If-Match` or `If-None-Match` does not hold, or someone else changed it at the same moment.';

/** An `mcpServers` entry. The config's own parser checks it, so that its errors read as they do for the file. */
export const serverEntry = z.unknown() as z.ZodType<unknown, z.input<typeof server>>;

const changes = z
  .record(z.string(), z.unknown())
  .describe('Settings to replace. `headers`, `env`, `auth` and `tools` change one name at a time. `null` removes.');
const saved = z.object({ name: z.string().describe('The slug under which it is served.') });

export const putServer = routeSchema({
  method: 'PUT',
  path,
  roles: ['admin', 'owner'],
  tag,
  summary: 'Add or replace a registered server',
  params: serverParams,
  body: serverEntry,
  response: saved,
  statuses: { 200: 'It is replaced.', 201: 'It is added.', 400: INVALID, 409: IN_FILE, 412: CHANGED },
});

export const patchServer = routeSchema({
  method: 'PATCH',
  path,
  roles: ['admin', 'owner'],
  tag,
  summary: "Change some of a server's settings. Its other secrets and its approvals stay",
  params: serverParams,
  body: changes,
  response: saved,
  statuses: { 200: 'It is changed.', 400: INVALID, 404: NO_SERVER, 409: IN_FILE, 412: CHANGED },
});

export const resetServer = routeSchema({
  method: 'DELETE',
  path: `${path}/changes`,
  roles: ['admin', 'owner'],
  tag,
  summary: 'Undo what the API has changed in a server of the config file',
  params: serverParams,
  statuses: { 204: 'It is as the file says.', 404: 'The API has changed nothing.' },
});

export const deleteServer = routeSchema({
  method: 'DELETE',
  path,
  roles: ['admin'],
  tag,
  summary: 'Remove a server. Its calls in flight finish',
  params: serverParams,
  statuses: { 204: 'It is removed.', 404: NO_SERVER, 409: IN_FILE, 412: CHANGED },
});

const definition = z.record(z.string(), z.unknown());
const toolPreview = z.object({
  name: z.string().describe("The server's own name for it."),
  original: definition.optional().describe('As the server lists it. Absent when it has no such tool.'),
  shown: definition.optional().describe("As the model will see it on the server's endpoint. Absent when it will not."),
  problems: z.array(z.string()).describe('Why it is withheld, and which of its overrides have no effect.'),
});
export type ToolPreview = z.infer<typeof toolPreview>;

const operation = z.object({
  name: z.string().describe("The tool's own name."),
  method: z.string(),
  path: z.string(),
  tags: z.array(z.string()),
  summary: z.string().optional(),
  leftOut: z.string().optional().describe('Why it cannot be a tool.'),
});

export const testServer = routeSchema({
  method: 'POST',
  path: `${path}/test`,
  roles: ['admin', 'owner'],
  tag,
  summary: 'Reach a server as `portico check` does, without saving anything',
  params: serverParams,
  body: z
    .strictObject({
      entry: serverEntry.optional().describe('What a PUT would send.'),
      changes: changes.optional().describe('What a PATCH would send. With neither, the server is tested as it is.'),
    })
    .refine((body) => body.entry === undefined || body.changes === undefined, {
      error: 'takes "entry" or "changes", not both',
    }),
  response: z.object({
    ok: z.boolean(),
    findings: z.array(
      z.object({ ok: z.boolean(), found: z.string(), fix: z.string().optional().describe('With `ok`, a warning.') }),
    ),
    tools: z.array(toolPreview).describe('With `include`, `exclude` and `tools` applied, but no rules or pins.'),
    operations: z
      .array(operation)
      .optional()
      .describe('With `openapi`: all that the document has, whatever `include` says.'),
  }),
  statuses: { 200: 'What was found, good or bad.', 400: INVALID, 404: NO_SERVER, 409: IN_FILE },
});
