import { z } from 'zod';
import { routeSchema } from './route-schema.ts';

const common = { roles: ['user'], tag: 'Portal' } as const;
const text = z.string().optional();
const time = z.iso.datetime();
const NO_ENDPOINT = 'No server or group has this name, or it is hidden from the person.';

export const listOwnEndpoints = routeSchema({
  ...common,
  method: 'GET',
  path: '/me/endpoints',
  summary: 'List the endpoints that the signed-in person may use',
  response: z.object({
    endpoints: z.array(
      z.object({
        name: z.string().describe('Empty for `/mcp`.'),
        title: text.describe("A server's name for people, if it has one."),
        kind: z.enum(['all', 'group', 'server']),
        url: z.string(),
        servers: z.array(z.string()).describe('Those of its servers that they may use.'),
      }),
    ),
  }),
  statuses: { 200: '`/mcp`, the servers and the groups.' },
});

const search = z.strictObject({
  endpoint: z.string().default('').describe('A server or a group. Default: every server.'),
  search: z.string().max(500).default('').describe('Words that must all be in the name or the description.'),
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(0).max(200).default(50),
});

const entry = z.object({ server: z.string(), name: z.string(), title: text, description: text });

const found = {
  total: z.int().describe('How many match, on all pages.'),
  counts: z.record(z.string(), z.int()).describe('How many match at each server that answered.'),
  unavailable: z.array(z.string()).describe('The servers that did not answer.'),
};

const tool = entry.extend({ readOnly: z.boolean().describe('The server says that it changes nothing.') });

export const listOwnTools = routeSchema({
  ...common,
  method: 'GET',
  path: '/me/tools',
  summary: 'Search the tools that the signed-in person may use',
  query: search,
  response: z.object({ tools: z.array(tool), ...found }),
  statuses: { 200: 'A page, with matches in the name first. Descriptions are shortened.', 404: NO_ENDPOINT },
});

export const listOwnSkills = routeSchema({
  ...listOwnTools,
  path: '/me/skills',
  summary: 'Search the skills that the signed-in person may use',
  response: z.object({ skills: z.array(entry.extend({ uri: text })), ...found }),
});

const toolName = { server: z.string().min(1), name: z.string().min(1).describe("Its name on the server's endpoint.") };

export const getOwnTool = routeSchema({
  ...common,
  method: 'GET',
  path: '/me/tool',
  summary: 'Read a tool that the signed-in person may use',
  query: z.strictObject(toolName),
  response: tool.extend({ inputSchema: z.unknown() }),
  statuses: { 200: 'The tool.', 404: 'There is none, or it is hidden.', 502: 'Its server did not answer.' },
});

export const callOwnTool = routeSchema({
  ...common,
  method: 'POST',
  path: '/me/calls',
  summary: 'Call a tool as the signed-in person',
  body: z.strictObject({
    ...toolName,
    arguments: z.string().default('{}').describe('A JSON object as text, so that its numbers are not rounded.'),
  }),
  response: z.object({
    requestId: z.string(),
    outcome: z.enum(['ok', 'failed', 'needs_approval', 'needs_account']),
    link: text.describe('The page on which to approve the call or connect the account. Then repeat the call.'),
    content: z
      .array(z.object({ type: z.string(), text }))
      .describe("The result's blocks, or the error's message. Only text is included."),
    response: z.string().describe('The whole result or error, laid out for reading. A very long one is cut.'),
  }),
  statuses: { 200: 'How the call ended, even if it was refused.' },
});

export const listOwnAccounts = routeSchema({
  ...common,
  method: 'GET',
  path: '/me/accounts',
  summary: "List the servers that need the signed-in person's own account or keys",
  response: z.object({
    accounts: z.array(
      z.object({
        server: z.string(),
        kind: z.enum(['account', 'keys']),
        connectedAt: time.optional().describe('Absent until they connect it.'),
        scopes: z.array(z.string()),
        url: z.string().describe('The page on which they connect it.'),
      }),
    ),
  }),
  statuses: { 200: 'Those that they may use, and those that they have connected.' },
});

export const disconnectOwnAccount = routeSchema({
  ...common,
  method: 'DELETE',
  path: '/me/accounts/:server',
  summary: "Remove the signed-in person's account or keys at a server",
  params: z.object({ server: z.string() }),
  statuses: { 204: 'They have none there now.' },
});

export const listOwnHosts = routeSchema({
  ...common,
  method: 'GET',
  path: '/me/hosts',
  summary: 'List the hosts that the signed-in person has signed in with',
  response: z.object({
    hosts: z.array(
      z.object({
        id: z.string(),
        name: z.string().describe('What the host calls itself.'),
        resource: z.string().describe('The URL that it may use.'),
        scopes: z.array(z.string()),
        lastUsedAt: time.describe('When it last renewed its token.'),
      }),
    ),
  }),
  statuses: { 200: 'The most recently used first.' },
});

export const signOutOwnHost = routeSchema({
  ...common,
  method: 'DELETE',
  path: '/me/hosts/:id',
  summary: "Sign out one of the signed-in person's hosts",
  params: z.object({ id: z.string() }),
  statuses: { 204: 'Its tokens no longer work.', 404: 'They have no such host.' },
});

const approval = z.object({
  url: z.string().describe('The page that shows it whole, and takes the answer.'),
  server: z.string(),
  name: z.string(),
  requester: z.string(),
  host: text,
  status: z.enum(['waiting', 'approved', 'used', 'declined', 'withdrawn', 'expired']),
  createdAt: time,
  expiresAt: time,
  answer: z.object({ by: z.string(), reason: text }).optional(),
});

export const listOwnApprovals = routeSchema({
  ...common,
  method: 'GET',
  path: '/me/approvals',
  summary: "List what waits for the signed-in person's approval, and their own requests",
  response: z.object({
    waiting: z.array(approval).describe('The oldest first.'),
    requests: z.array(approval).describe('The newest first. Each is kept for a day after it expires.'),
  }),
  statuses: { 200: 'Both lists.' },
});
