import { z } from 'zod';
import { toolAnnotations } from '../../config/schema/tools.ts';
import { routeSchema } from './route-schema.ts';

const tag = 'Servers';
/** Stands for a secret in what is read. */
export const HIDDEN = '(hidden)';
export const NO_SERVER = 'There is no such server.';

export const serverParams = z.object({ server: z.string().describe("The server's name.") });

const texts = z.array(z.string());
const hiddenValues = z.record(z.string(), z.string()).describe(`By name. Every value is \`${HIDDEN}\`.`);

const shownArgument = z
  .object({ value: z.unknown(), from: z.string(), default: z.unknown(), description: z.string() })
  .partial();
const shownOverride = z
  .object({
    name: z.string(),
    description: z.string(),
    annotations: toolAnnotations,
    arguments: z.record(z.string(), shownArgument),
    result: z.object({ keep: texts, drop: texts }).partial(),
  })
  .partial();
const reasons = z.array(z.object({ name: z.string(), reason: z.string() }));

const shownEntry = z.object({
  title: z.string().optional(),
  url: texts.optional(),
  openapi: z.string().optional(),
  headers: hiddenValues,
  auth: z
    .object({
      type: z.string(),
      issuer: z.string().optional(),
      clientId: z.string().optional(),
      scopes: texts.optional(),
    })
    .optional(),
  command: z.string().optional(),
  env: hiddenValues,
  type: z.enum(['http', 'sse', 'stdio']).optional(),
  protocol: z.enum(['auto', 'modern', 'legacy']),
  shared: z.boolean(),
  pin: z.boolean(),
  validateArguments: z.boolean(),
  timeoutMs: z.int().optional(),
  maxInFlight: z.int(),
  owners: z.object({ domains: texts, emails: texts, groups: texts, roles: texts }).partial().optional(),
  include: texts.optional(),
  exclude: texts.optional(),
  tools: z
    .record(z.string(), shownOverride)
    .optional()
    .describe(`The overrides. What a variable or a file supplied is \`${HIDDEN}\`.`),
  personal: texts.describe('The names of the values that each person enters.'),
});
export type ShownEntry = z.infer<typeof shownEntry>;

const health = z.enum(['unknown', 'up', 'failing', 'down']);

const serverReport = z.object({
  name: z.string(),
  source: z.enum(['file', 'api']),
  entry: shownEntry.describe('Its settings, without anything that may be a secret.'),
  changed: texts.describe('For a server of the config file: the settings that the API has changed.'),
  health: health.describe('As this replica sees it.'),
  problem: z.string().optional().describe('The cause of the last failure.'),
  fix: z.string().optional().describe('What to do about it.'),
  replicas: z
    .array(z.object({ replica: z.string(), health, problem: z.string().optional(), fix: z.string().optional() }))
    .describe('As each replica saw it when it last sent it something.'),
  checking: z.boolean().describe('With `wait=false`: it has been asked for the first time, and has not answered yet.'),
  era: z.enum(['modern', 'legacy']).optional(),
  transport: z.enum(['http', 'sse', 'stdio', 'openapi']).optional(),
  inFlight: z.int().describe('On this replica.'),
  tools: z.array(z.object({ name: z.string(), description: z.string().optional() })).optional(),
  toolCount: z.int().optional(),
  withheld: reasons.describe('Items that are kept from hosts: malformed ones, and tools whose overrides do not fit.'),
  unusedOverrides: reasons.describe('Overrides for a tool, an argument or a field that the server lacks, by tool.'),
  pending: z.int().optional().describe('With `pin`: how many definitions wait for approval.'),
});

export type Health = z.infer<typeof health>;
export type ServerReport = z.infer<typeof serverReport>;

const wait = z.stringbool().default(true).describe('`false` answers at once with what was last found, for polling.');

export const listServers = routeSchema({
  method: 'GET',
  path: '/servers',
  roles: ['admin', 'auditor', 'owner'],
  tag,
  summary: 'List the servers, with their health',
  query: z.object({ wait, tools: z.stringbool().default(true).describe('`false` leaves out the lists of tools.') }),
  response: z.object({ servers: z.array(serverReport) }),
  statuses: { 200: 'The servers.' },
});

export const getServer = routeSchema({
  method: 'GET',
  path: '/servers/:server',
  roles: ['admin', 'auditor', 'owner'],
  tag,
  summary: 'Read one server',
  params: serverParams,
  query: z.object({ wait }),
  response: serverReport,
  statuses: { 200: 'The server. It has an `ETag` once the API has added or changed it.', 404: NO_SERVER },
});
