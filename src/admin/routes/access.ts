import type { FastifyPluginAsync } from 'fastify';
import { z } from 'zod';
import { Json } from '../../json/json.ts';
import { toBytes } from '../../json/splice.ts';
import { WITHOUT_RULES } from '../../policy/rules/explanation.ts';
import { useOf } from '../../policy/selector.ts';
import { ApiError, described, parsed } from '../api.ts';
import type { AdminParts } from '../parts.ts';
import { statedCaller, statement } from '../stated-caller.ts';
import { serverNamed } from './servers.ts';

const tag = 'Access';
const INVALID = 'The body is invalid.';
const kind = z.enum(['tool', 'prompt', 'resource']);
const missingScopes = z.array(z.string()).describe('What the host would be asked to sign in for.');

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
});
const explanation = z.object({
  decision: z.enum(['allow', 'confirm', 'insufficient_scope', 'deny']),
  rule: z.string().optional().describe('The rule that decides, or `default`. Absent when there are no rules.'),
  listed: z.boolean(),
  missingScopes,
  trail: z
    .array(z.object({ rule: z.string(), action: z.string(), applies: z.boolean(), why: z.string() }))
    .describe('Each rule that was tried, in order.'),
});

/** Questions about a caller who is only described. No token is made, and no server is asked in their name. */
export function accessRoutes(parts: AdminParts): FastifyPluginAsync {
  const { config, gateway, auth } = parts;
  const callerFrom = (stated: z.infer<typeof statement>) => {
    const caller = statedCaller(stated, config.publicUrl);
    if (!caller) throw new ApiError(400, 'These claims name no one. "sub" must be text.');
    return caller;
  };

  return async (app) => {
    app.post(
      '/preview',
      described({
        tag,
        summary: 'Show what a caller would see on an endpoint, and why',
        body: previewRequest,
        responses: { 200: ['Every item, shown or hidden.', preview], 400: INVALID, 404: 'There is no such endpoint.' },
      }),
      async (request) => {
        const asked = parsed(previewRequest, request.body);
        const caller = callerFrom(asked.caller);
        const servers = await gateway.preview.of(caller, asked.endpoint);
        if (!servers) throw new ApiError(404, 'There is no such endpoint. GET /api/gateway lists them.');
        return { revoked: auth.revocations.matches(caller), servers };
      },
    );

    app.post(
      '/explain',
      described({
        tag,
        summary: 'Show how the rules would judge one call',
        body: explainRequest,
        responses: {
          200: ['The decision.', explanation],
          400: INVALID,
          404: 'There is no such server.',
          502: "The server could not be asked for the tool's annotations.",
        },
      }),
      async (request) => {
        const asked = parsed(explainRequest, request.body);
        const server = serverNamed(parts, asked.server);
        const [caller, args] = [callerFrom(asked.caller), Json.read(toBytes(asked.arguments))];
        return (await gateway.preview.explain(caller, server, useOf(server.name, asked), args)) ?? WITHOUT_RULES;
      },
    );
  };
}
