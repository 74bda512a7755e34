import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import { z } from 'zod';
import type { AuthConfig } from './auth.ts';
import { Condition } from './condition.ts';
import { who } from './sign-in.ts';
import { duration, globs, httpUrl, label, oneOrMore, scope, serverGlobs } from './units.ts';

export const SUBJECTS = ['tool', 'prompt', 'resource', 'skill', 'event', 'method'] as const;

const selector = {
  server: serverGlobs.optional().describe('Matches servers by glob. Default: every server.'),
  tool: globs.optional().describe("Matches tools by glob, in the server's own names."),
  prompt: globs.optional().describe("Matches prompts by glob, in the server's own names."),
  resource: globs.optional().describe("Matches resources by a glob over the server's own URIs."),
  skill: globs.optional().describe('Matches skills, and all their files, by a glob over their names.'),
  event: globs.optional().describe("Matches event types by glob, in the server's own names."),
  method: globs.optional().describe('Matches JSON-RPC methods by glob.'),
};

function hasOneSubject(entry: Partial<Record<(typeof SUBJECTS)[number], unknown>>): boolean {
  return SUBJECTS.filter((key) => entry[key] !== undefined).length <= 1;
}

const ONE_SUBJECT = { error: `may have only one of ${SUBJECTS.join(', ')}` };

/** The keys of a rule that belong to one action, and whether that action needs them. */
const ACTION_KEYS = [
  { key: 'scopes', action: 'allow', needed: false },
  { key: 'approvers', action: 'confirm', needed: false },
  { key: 'label', action: 'mark', needed: true },
  { key: 'for', action: 'mark', needed: true },
] as const;

function durationUpTo(days: number) {
  return duration.refine((ms) => ms <= days * 86_400_000, { error: `may be at most ${days}d` });
}

export const condition = z.string().transform((text, context) => {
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
      .describe(
        'A CEL condition over `claims`, `client`, `server`, `method`, `name`, `annotations`, `args` and `marks`.',
      ),
    action: z
      .enum(['allow', 'deny', 'confirm', 'mark'])
      .describe('`confirm` asks a person first, and `mark` labels the caller. Neither grants anything.'),
    approvers: who.optional().describe('For `confirm`: one of these people must approve, and never the caller.'),
    label: label.optional().describe('For `mark`: what conditions then find in `marks`.'),
    for: durationUpTo(30).optional().describe('For `mark`: how long the label stays, up to 30 days.'),
    dryRun: z
      .boolean()
      .default(false)
      .describe('The rule decides nothing. The audit record names it in `dryRun` where it would have applied.'),
    scopes: z
      .array(scope)
      .min(1)
      .optional()
      .describe('Scopes that a call allowed by this rule needs. They limit a host, not a person: see `auth.grants`.'),
    message: z.string().min(1).optional().describe('Shown when arguments are refused, or with the request to confirm.'),
  })
  .refine(hasOneSubject, ONE_SUBJECT)
  .superRefine((entry, context) => {
    for (const { key, action, needed } of ACTION_KEYS) {
      const [given, belongs] = [entry[key] !== undefined, entry.action === action];
      if (given === belongs || (belongs && !needed)) continue;
      const message = `${given ? 'may be given only' : 'is required'} with "action: ${action}"`;
      context.addIssue({ code: 'custom', path: [key], message });
    }
  });

const SIDES = ['request', 'result'] as const;

const pattern = z
  .string()
  .min(1)
  .superRefine((text, context) => {
    const { RE2JS }: typeof Re2 = createRequire(import.meta.url)('re2js');
    try {
      if (RE2JS.compile(text).test('')) context.addIssue({ code: 'custom', message: 'must not match empty text' });
    } catch (error) {
      const message = `is not an RE2 pattern, which has no lookaround or backreferences: ${(error as Error).message}`;
      context.addIssue({ code: 'custom', message });
    }
  });

const guard = z
  .strictObject({
    name: label.optional().describe('Names the guard in audit records and metrics. Default: `guards[<position>]`.'),
    url: httpUrl.optional().describe('The service that allows, blocks or rewrites.'),
    headers: z.record(z.string(), z.string()).default({}).describe('Headers to send to the service.'),
    mask: oneOrMore(z.enum(['secrets', 'emails', 'cards', 'ibans']))
      .optional()
      .describe('What to mask, in place of a `url`: `secrets`, `emails`, `cards` or `ibans`.'),
    patterns: z.record(label, pattern).optional().describe('More to mask: regular expressions (RE2), by name.'),
    ...selector,
    on: z
      .array(z.enum(SIDES))
      .min(1)
      .optional()
      .describe(
        'What the guard sees. `result` includes errors, progress and logs. Default: both; for a mask, `result`.',
      ),
    timeout: duration.prefault('5s').describe('How long the guard may take. After that the message is blocked.'),
  })
  .refine(hasOneSubject, ONE_SUBJECT)
  .superRefine(({ url, headers, mask, patterns = {} }, context) => {
    const masks = mask !== undefined || Object.keys(patterns).length > 0;
    const refuse = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', path, message });
    if (url === undefined && !masks) refuse('needs a "url", or something to mask in "mask" or "patterns"');
    if (url !== undefined && masks) refuse('cannot go with "mask" or "patterns". Write two guards', 'url');
    if (url === undefined && Object.keys(headers).length > 0) refuse('may be given only with "url"', 'headers');
  })
  .transform((entry) => ({ ...entry, on: entry.on ?? (entry.url ? SIDES : ['result' as const]) }));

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
  approvals: z
    .strictObject({
      webhook: httpUrl
        .optional()
        .describe('Gets a POST with a link, and no arguments, when a call waits for `approvers`.'),
      timeout: durationUpTo(7)
        .prefault('1h')
        .describe('How long a call waits for `approvers`, and how long their answer then holds. At most 7 days.'),
    })
    .prefault({})
    .describe('Approval by a second person.'),
  guards: z
    .array(guard)
    .default([])
    .describe('Masks and HTTP services that see matching requests and results, in order.'),
};

/** Refuses approvers who could never sign in to approve. */
export function checkApprovers(
  { rules, auth }: { rules: RuleEntry[]; auth: AuthConfig },
  context: z.RefinementCtx,
): void {
  if (auth.login) return;
  for (const [index, { approvers }] of rules.entries()) {
    // A one-time code signs in an address, and no groups or roles.
    const byCode = auth.issuers.length === 0 && (approvers?.emails?.length || approvers?.domains?.length);
    if (!approvers || byCode) continue;
    const message = 'needs auth.login, since approvers sign in to a page of the gateway';
    context.addIssue({ code: 'custom', path: ['rules', index, 'approvers'], message });
  }
}

export type RuleEntry = z.output<typeof rule>;
export type GuardEntry = z.output<typeof guard>;
export type ServiceEntry = GuardEntry & { url: string };
export type SelectorEntry = Pick<RuleEntry, keyof typeof selector>;
