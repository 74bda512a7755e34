import { z } from 'zod';
import { routeSchema } from './route-schema.ts';

const tag = 'Access';
const kind = z.enum(['tool', 'prompt', 'resource', 'skill', 'event']);
const missingScopes = z.array(z.string()).describe('What the host would be asked to sign in for.');

const trail = z.array(
  z.object({
    rule: z.string(),
    action: z.string(),
    applies: z.boolean(),
    dryRun: z.boolean().optional(),
    why: z.string(),
  }),
);
const step = z.enum(['revocations', 'endpoint', 'definition', 'rules', 'arguments', 'guards', 'server']);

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
  guarded: z.boolean().describe('A guard sees its calls, and may stop them.'),
  dryRun: z.array(z.string()).describe('The dry runs that may apply to its calls.'),
});
const preview = z.object({
  revoked: z.boolean().describe('The caller is shut out. `servers` is what they would see otherwise.'),
  servers: z.array(
    z.object({
      server: z.string(),
      hiddenBy: z.string().optional().describe('The rule that keeps the whole server from the caller.'),
      rules: trail.describe('For a hidden server: the rules that name it, and what each makes of the caller.'),
      items: z.array(item),
      problem: z.string().optional().describe('Why some of its lists are missing.'),
    }),
  ),
});

const explainRequest = z.strictObject({
  caller: statement,
  server: z.string(),
  endpoint: z.string().optional().describe("Empty for `/mcp`. Default: the server's own."),
  kind: kind.default('tool'),
  name: z.string().describe("In the server's own names."),
  arguments: z.record(z.string(), z.unknown()).default({}),
  marks: z.array(z.string()).default([]).describe('The marks that the caller is taken to have.'),
});
const explanation = z.object({
  decision: z.enum(['allow', 'confirm', 'insufficient_scope', 'deny']),
  rule: z.string().optional().describe('What decides: a rule, a guard, or such as `default`, `pin` or `revoked`.'),
  listed: z.boolean(),
  missingScopes,
  approvers: z.array(z.string()).readonly().optional().describe('The rules whose approvers have to agree.'),
  marks: z.array(z.string()).readonly().optional().describe('The labels that the call would put on the caller.'),
  dryRun: z.array(z.string()).readonly().optional().describe('The dry runs that its audit record would name.'),
  trail: trail.describe('Each rule that was tried, in order.'),
  steps: z
    .array(z.object({ step, outcome: z.enum(['passes', 'waits', 'unknown', 'stops']), why: z.string() }))
    .describe('The steps that apply to the call, up to the first that stops it. Limits are not counted.'),
  decidedBy: step.describe('The first that stops it, or else waits, or else is unknown. Otherwise `rules`.'),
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
  summary: 'Show what each step of the pipeline would do with one call. Guards are asked, and the server is not',
  body: explainRequest,
  response: explanation,
  statuses: { 200: 'The decision.', 404: 'There is no such server or endpoint.' },
});
