import { z } from 'zod';
import { condition } from './policy.ts';

const CALLER_VARIABLES: readonly string[] = ['claims', 'client'];

/** A config file's parser has already rounded a whole number above 2^53, and a rounded id names another thing. */
function isExact(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return typeof value !== 'object' || value === null || Object.values(value).every(isExact);
}

const jsonValue = z.unknown().refine(isExact, { error: 'holds a number that is too large to be kept exactly' });

const callerExpression = condition.refine(
  ({ variables }) => [...variables].every((variable) => CALLER_VARIABLES.includes(variable)),
  { error: `can read only ${CALLER_VARIABLES.join(' and ')}, which describe the caller` },
);

const argument = z
  .strictObject({
    value: jsonValue.optional().describe('Fixes the argument. Hosts do not see it, and this replaces what they send.'),
    from: callerExpression.optional().describe('Fixes it to a CEL expression over `claims` and `client`.'),
    default: jsonValue.optional().describe('Is sent when the host leaves the argument out.'),
    description: z.string().optional().describe("Replaces the argument's description."),
  })
  .refine((each) => [each.value, each.from, each.default].filter((given) => given !== undefined).length <= 1, {
    error: 'takes only one of "value", "from" and "default"',
  });

export const toolAnnotations = z
  .strictObject({
    title: z.string().describe('A name for people.'),
    readOnlyHint: z.boolean().describe('The tool changes nothing.'),
    destructiveHint: z.boolean().describe('It may delete or overwrite.'),
    idempotentHint: z.boolean().describe('Repeating a call changes nothing more.'),
    openWorldHint: z.boolean().describe('It reaches outside a closed system.'),
  })
  .partial();

const fields = z
  .array(
    z
      .string()
      .regex(
        /^[^.[\]*]+(\.[^.[\]*]+)*$/,
        'must be names with dots between, such as "items.id". A path goes through arrays by itself',
      ),
  )
  .min(1);

const tool = z.strictObject({
  name: z
    .string()
    .regex(/^[\w.-]{1,128}$/, 'must be up to 128 letters, digits, "_", "-" and "."')
    .optional()
    .describe('The name that hosts see. Policy and audit records keep the original.'),
  description: z.string().optional().describe("Replaces the tool's description."),
  annotations: toolAnnotations.optional().describe("Replaces some of the tool's annotations, for hosts and rules."),
  arguments: z.record(z.string(), argument).optional().describe("Changes to the tool's arguments, by name."),
  result: z
    .strictObject({
      keep: fields.optional().describe('The only fields to pass on, such as `items.id`. A path goes through arrays.'),
      drop: fields.optional().describe('The fields to remove.'),
    })
    .refine(({ keep, drop }) => (keep === undefined) !== (drop === undefined), {
      error: 'needs either "keep" or "drop"',
    })
    .optional()
    .describe('Removes fields from JSON results.'),
});

export const toolOverrides = z.record(z.string(), tool).superRefine((tools, context) => {
  const owners = new Map<string, string>();
  for (const [own, { name = own }] of Object.entries(tools)) {
    const message = `would be shown as "${name}", and so would "${owners.get(name)}". Rename one of them`;
    if (owners.has(name)) context.addIssue({ code: 'custom', path: [own], message });
    owners.set(name, own);
  }
});

export type ToolOverride = z.output<typeof tool>;
export type ArgumentOverride = z.output<typeof argument>;
