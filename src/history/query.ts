import { z } from 'zod';

/** Whose records a query may see. Every query names one. */
export type Scope = 'all' | { servers: readonly string[] } | { callerKey: string };

export const FAILURES = ['tool_error', 'rpc_error', 'http_error'] as const;
const OUTCOMES = ['ok', 'input_required', ...FAILURES, 'cancelled'] as const;
const DIMENSIONS = ['user', 'group', 'client', 'server', 'method', 'name', 'outcome', 'day'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export const MAX_PAGE = 1000;
const MAX_USAGE_ROWS = 100_000;

/** A form that is sent with a field left empty asks for no filter. */
const optional = <T extends z.ZodType>(type: T, description: string) =>
  z.preprocess((value) => (value === '' ? undefined : value), type.optional()).describe(description);
const text = (description: string) => optional(z.string(), description);

const error = 'must be a date such as 2027-01-31, or a time with its zone such as 2027-01-31T09:00:00Z';
/** A `+` that was not escaped in the URL arrives as a space. */
const instant = z
  .string()
  .overwrite((value) => value.replace(/ (\d\d:\d\d)$/, '+$1'))
  .pipe(
    z.union([z.iso.date(), z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })], {
      error,
    }),
  );

const filters = {
  user: text('An e-mail address or a subject.'),
  group: text('A group that the caller was in at the time.'),
  client: text("An OAuth client's id, or its name."),
  server: text("A server's name."),
  method: text('A method, such as `tools/call`.'),
  name: text("A tool, prompt or resource, in its server's own names."),
  outcome: optional(z.enum([...OUTCOMES, 'error']), 'An outcome, or `error` for any of the three failures.'),
  requestId: text('The id in an error, a log line or the `x-request-id` header.'),
  from: optional(instant, 'The first moment, as an ISO 8601 time or a date in UTC.'),
  to: optional(instant, 'The moment before which to stop. A date includes that day.'),
};

const paging = {
  limit: optional(z.coerce.number().int().min(1).max(MAX_PAGE), 'The most records on a page. Default: 100.'),
  cursor: optional(
    z.string().regex(/^\d{1,15}-\d{1,16}$/, { error: 'must be the "next" of a page' }),
    'The `next` of the page before.',
  ),
};

export const callsQuery = z.strictObject({ ...filters, ...paging });

export const eventsQuery = callsQuery
  .omit({ group: true, method: true, outcome: true })
  .extend({ event: text('An event, such as `server.put`.') });

const dimension = `(${DIMENSIONS.join('|')})`;
export const usageQuery = z.strictObject({
  ...filters,
  by: z
    .string()
    .regex(new RegExp(`^${dimension}(,${dimension})*$`), { error: `must be one or more of ${DIMENSIONS.join(', ')}` })
    .default('server')
    .describe(`What a row stands for: ${DIMENSIONS.join(', ')}, or several with commas between.`),
  sort: optional(
    z.enum(['calls', 'errors']),
    'Puts the most first. Default: `calls`, or oldest first when `by` starts with `day`.',
  ),
  limit: optional(z.coerce.number().int().min(1).max(MAX_USAGE_ROWS), 'The most rows. Default: 10,000.'),
});

export type Filters = Omit<z.output<typeof callsQuery>, keyof typeof paging>;
export type RecordsQuery = z.output<typeof callsQuery> & { event?: string | undefined };
export type UsageQuery = z.output<typeof usageQuery>;

export function dimensionsOf({ by }: UsageQuery): Dimension[] {
  return [...new Set(by.split(','))] as Dimension[];
}
