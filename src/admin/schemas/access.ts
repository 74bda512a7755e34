import { z } from 'zod';
import { routeSchema } from './route-schema.ts';
import { NO_SERVER } from './servers.ts';

const tag = 'Access';
const kind = z.enum(['tool', 'prompt', 'resource', 'skill', 'event']);
const missingScopes = z.array(z.string()).describe('What the host would be asked to sign in for.');

const statement = z.strictObject({
  user: z.string().min(1).describe("The token's subject. An address also counts as its verified `email`."),
  groups: z.array(z.string()).optional(),
  scopes: z.array(z.string()).optional(),
  client: z.string().optional().describe('An OAuth client id.'),
  claims: z.record(z.string(), z.unknown()).optional().describe('Further claims, such as `roles` or `iss`. They win.'),
});

export type Statement = z.infer<typeof statement>;

const previewRequest = z.strictObject({
  caller: statement,
  endpoint: z.string().default('').describe('A server or a group. Default: `/mcp` itself.'),
});
const item = z.object({
  kind,
  name: z.string(),
  shown: z.boolean(),
  rule: z
    .string()
    .optional()
    .describe('The rule that may allow it, or what hides it: a rule, `default`, `pin`, `group`.'),
  missingScopes,
  confirm: z.boolean().describe("Some or all of its calls need the person's approval."),
  dependsOnArguments: z.boolean(),
});
const preview = z.object({
  revoked: z.boolean().describe('The caller is shut out. `servers` is what they would see otherwise.'),
  servers: z.array(
    z.object({
      server: z.string(),
      hiddenBy: z.string().optional().describe('The rule that keeps the whole server from the caller.'),
      items: z.array(item),
      problem: z.string().optional().describe('Why some of its lists are missing.'),
    }),
  ),
});

const explainRequest = z.strictObject({
  caller: statement,
  server: z.string(),
  kind: kind.default('tool'),
  name: z.string().describe("In the server's own names."),
  arguments: z.record(z.string(), z.unknown()).default({}),
  marks: z.array(z.string()).default([]).describe('The marks that the caller is taken to have.'),
});
const explanation = z.object({
  decision: z.enum(['allow', 'confirm', 'insufficient_scope', 'deny']),
  rule: z.string().optional().describe('The rule that decides, or `default`. Absent when there are no rules.'),
  listed: z.boolean(),
  missingScopes,
  approvers: z.array(z.string()).readonly().optional().describe('The rules whose approvers have to agree.'),
  marks: z.array(z.string()).readonly().optional().describe('The labels that the call would put on the caller.'),
  dryRun: z.array(z.string()).readonly().optional().describe('The dry runs that its audit record would name.'),
  trail: z
    .array(
      z.object({
        rule: z.string(),
        action: z.string(),
        applies: z.boolean(),
        dryRun: z.boolean().optional(),
        why: z.string(),
      }),
    )
    .describe('Each rule that was tried, in order.'),
});

export const previewAccess = routeSchema({
  method: 'POST',
  path: '/preview',
  roles: ['admin', 'auditor'],
  tag,
  summary: 'Show what a caller would see on an endpoint, and why',
  body: previewRequest,
  response: preview,
  statuses: { 200: 'Every item, shown or hidden.', 404: 'There is no such endpoint.' },
});

export const explainCall = routeSchema({
  method: 'POST',
  path: '/explain',
  roles: ['admin', 'auditor'],
  tag,
  summary: 'Show how the rules would decide one call',
  body: explainRequest,
  response: explanation,
  statuses: { 200: 'The decision.', 404: NO_SERVER, 502: "The server could not be asked for the tool's annotations." },
});
