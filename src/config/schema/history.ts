import { z } from 'zod';
import { duration, size } from './units.ts';

const postgresUrl = z.string().regex(/^postgres(ql)?:\/\/./, { error: 'must be a postgres:// URL' });

const historySettings = z.strictObject({
  url: postgresUrl.optional().describe('A PostgreSQL that replicas share. Absent: SQLite, in `stateDir`.'),
  keepCalls: duration.prefault('30d').describe('How long records of calls and changes are kept.'),
  keepUsage: duration.prefault('397d').describe('How long daily usage is kept. The default is 13 months.'),
  maxSize: size
    .refine((bytes) => bytes >= 2 ** 20, { error: 'must be 1MiB or more' })
    .optional()
    .describe("The cap on SQLite's file, past which the oldest records go. Default: `1GiB`."),
  buffer: size.prefault('32MiB').describe('What may wait for a slow database before records are dropped.'),
});

export type HistorySettings = z.output<typeof historySettings>;

export const history = z
  .union([z.boolean(), postgresUrl.transform((url) => historySettings.parse({ url })), historySettings])
  .optional()
  .describe('Where records are kept for queries. Absent: SQLite with embedded state, and off with `redis`.');

/** The settings in force, or nothing where the history is off. */
export function resolveHistory(
  { history: given, redis }: { history?: HistorySettings | boolean | undefined; redis?: unknown },
  context: z.RefinementCtx,
): HistorySettings | undefined {
  const refuse = (key: string, message: string) =>
    context.addIssue({ code: 'custom', path: ['history', key], message });
  const wanted = given ?? !redis;
  if (wanted === false) return undefined;
  const history = wanted === true ? historySettings.parse({}) : wanted;
  if (redis && !history.url) refuse('url', 'is required with redis, since replicas cannot share a SQLite file');
  if (history.url && history.maxSize) refuse('maxSize', 'caps only SQLite; for PostgreSQL, shorten keepCalls');
  return history;
}
