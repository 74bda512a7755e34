import { z } from 'zod';
import type { server } from '../../config/schema/servers.ts';
import { routeSchema } from './route-schema.ts';

const tag = 'Servers';
const path = '/servers/:server';
const IN_FILE = 'The name belongs to the config file.';
const CHANGED = '`If-Match` or `If-None-Match` does not hold.';
export const NO_SERVER = 'There is no such server.';

export const serverParams = z.object({ server: z.string().describe("The server's name.") });

/** An `mcpServers` entry. The config's own parser checks it, so that its errors read as they do for the file. */
export const serverEntry = z.unknown() as z.ZodType<unknown, z.input<typeof server>>;

const health = z.enum(['unknown', 'up', 'failing', 'down']);

const serverReport = z.object({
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

export type Health = z.infer<typeof health>;
export type ServerReport = z.infer<typeof serverReport>;

export const listServers = routeSchema({
  method: 'GET',
  path: '/servers',
  roles: ['admin'],
  tag,
  summary: 'List the servers, with their health',
  query: z.object({
    wait: z.stringbool().default(true).describe('`false` answers at once with what was last found, for polling.'),
  }),
  response: z.object({ servers: z.array(serverReport) }),
  statuses: { 200: 'The servers.' },
});

export const getServer = routeSchema({
  method: 'GET',
  path,
  roles: ['admin'],
  tag,
  summary: 'Read one server',
  params: serverParams,
  response: serverReport,
  statuses: { 200: 'The server. A registered one has an `ETag`.', 404: NO_SERVER },
});

export const putServer = routeSchema({
  method: 'PUT',
  path,
  roles: ['admin'],
  tag,
  summary: 'Add or replace a server',
  params: serverParams,
  body: serverEntry,
  response: z.object({ name: z.string().describe('The slug under which it is served.') }),
  statuses: {
    200: 'It is replaced.',
    201: 'It is added.',
    400: 'The entry is invalid, or names a command, a variable or a file.',
    409: IN_FILE,
    412: CHANGED,
  },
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
