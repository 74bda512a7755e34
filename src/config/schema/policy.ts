import { z } from 'zod';
import { Condition } from './condition.ts';
import { duration, globs, httpUrl, label, scope, serverGlobs } from './units.ts';

const SUBJECTS = ['tool', 'prompt', 'resource', 'method'] as const;

const selector = {
  server: serverGlobs.optional().describe('Matches servers by glob. Default: every server.'),
  tool: globs.optional().describe("Matches tools by glob, in the server's own names."),
  prompt: globs.optional().describe("Matches prompts by glob, in the server's own names."),
  resource: globs.optional().describe("Matches resources by a glob over the server's own URIs."),
  method: globs.optional().describe('Matches JSON-RPC methods by glob.'),
};

function hasOneSubject(entry: Partial<Record<(typeof SUBJECTS)[number], unknown>>): boolean {
  return SUBJECTS.filter((key) => entry[key] !== undefined).length <= 1;
}

const ONE_SUBJECT = { error: `may have only one of ${SUBJECTS.join(', ')}` };

const condition = z.string().transform((text, context) => {
  try {
    return new Condition(text);
  } catch (error) {
    const reason = (error as Error).message.replace(/^<input>:(\d+):(\d+):/, 'at $1:$2,');
    context.addIssue({ code: 'custom', message: `is not a valid condition: ${reason}` });
    return z.NEVER;
  }
});

const rule = z
  .strictObject({
    name: label.optional().describe('Names the rule in audit records and errors. Default: `rules[<position>]`.'),
    ...selector,
    when: condition
      .optional()
      .describe('A CEL condition over `claims`, `client`, `server`, `method`, `name`, `annotations` and `args`.'),
    action: z.enum(['allow', 'deny', 'confirm']).describe('`confirm` asks the person first, and grants nothing.'),
    scopes: z
      .array(scope)
      .min(1)
      .optional()
      .describe('Scopes that a call allowed by this rule needs. They limit a host, not a person: see `auth.grants`.'),
    message: z.string().min(1).optional().describe('Shown when arguments are refused, or with the request to confirm.'),
  })
  .refine(hasOneSubject, ONE_SUBJECT)
  .refine(({ action, scopes }) => action === 'allow' || scopes === undefined, {
    error: 'may be given only with "action: allow"',
    path: ['scopes'],
  });

const guard = z
  .strictObject({
    name: label.optional().describe('Names the guard in audit records and metrics. Default: `guards[<position>]`.'),
    url: httpUrl.describe('The service that allows, blocks or rewrites.'),
    headers: z.record(z.string(), z.string()).default({}).describe('Headers to send to the service.'),
    ...selector,
    on: z
      .array(z.enum(['request', 'result']))
      .min(1)
      .default(['request', 'result'])
      .describe('What the guard sees. `result` includes errors, progress and logs.'),
    timeout: duration.prefault('5s').describe('How long the service may take. After that the message is blocked.'),
  })
  .refine(hasOneSubject, ONE_SUBJECT);

/** The top-level keys that say who may call what. */
export const policy = {
  rules: z
    .array(rule)
    .default([])
    .describe('The first `allow` or `deny` that matches decides, and no match denies. With none, all is allowed.'),
  impliedScopes: z
    .record(z.string(), z.array(scope))
    .default({})
    .describe('For a scope, the narrower scopes that it includes.'),
  guards: z.array(guard).default([]).describe('HTTP services that see matching requests and results, in order.'),
};

export type RuleEntry = z.output<typeof rule>;
export type GuardEntry = z.output<typeof guard>;
export type SelectorEntry = Pick<RuleEntry, keyof typeof selector>;
