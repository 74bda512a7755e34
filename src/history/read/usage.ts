import { type RawBuilder, sql } from 'kysely';
import { STREAM_METHODS } from '../../protocol/methods.ts';
import { DAY_MS, dayOf, type Sql, USAGE_TABLES, type UsageColumn } from '../database/tables.ts';
import { type Dimension, dimensionsOf, FAILURES, type Scope, type UsageQuery } from '../query.ts';
import type { UsageReport } from '../results.ts';
import { all, type Condition, during, isAnyOf, ofRequest, periodOf, type Selection, select } from './conditions.ts';

const DEFAULT_ROWS = 10_000;

/** The dimensions that are found through a row's caller, and their columns. */
const OF_CALLER: Partial<Record<Dimension, string>> = { user: 'c.person', client: 'c.client', group: 'g.name' };

/** The sums of each row, as what is summed and the condition under which it counts. */
const SUMS = {
  calls: ['calls', all([])],
  errors: ['calls', isAnyOf('outcome', FAILURES)],
  tool_errors: ['calls', isAnyOf('outcome', ['tool_error'])],
  // A stream lasts as long as its host stays. A legacy host's is a GET, which has no method.
  timed: ['calls', sql`method not in ('', ${sql.join(STREAM_METHODS)})`],
  micros: ['micros', sql`method not in ('', ${sql.join(STREAM_METHODS)})`],
} as const;

type Row = Record<keyof typeof SUMS, number> & Record<`by_${Dimension}` | 'host', string | number | null>;

/** Calls, errors and mean time for each value of some dimensions. */
export async function readUsage(db: Sql, scope: Scope, query: UsageQuery): Promise<UsageReport> {
  const by = dimensionsOf(query);
  const { limit = DEFAULT_ROWS, sort } = query;
  const columns = [...new Set(by.map((name) => (name in OF_CALLER ? 'caller' : (name as UsageColumn))))];
  const sources = await sourcesOf(db, await select(db, scope, query), columns, query);
  if (sources.length === 0) return { rows: [], truncated: false };

  const keys = by.map((name) => sql.ref(OF_CALLER[name] ?? `u.${name}`));
  const selected = [
    ...keys.map((key, index) => sql`${key} as ${sql.ref(`by_${by[index]}`)}`),
    ...Object.keys(SUMS).map((name) => sql`sum(${sql.ref(name)}) as ${sql.ref(name)}`),
    ...(by.includes('client') ? [sql`max(c.host) as host`] : []),
  ];
  const most = sort === undefined && by[0] === 'day' ? [] : [sql`sum(${sql.ref(sort ?? 'calls')}) desc`];
  const { rows } = await sql<Row>`
    select ${sql.join(selected)} from (${sql.join(sources, sql` union all `)}) as u
    ${columns.includes('caller') ? sql`join portico_callers as c on c.id = u.caller` : sql``}
    ${by.includes('group') ? sql`left join portico_caller_groups as g on g.caller = u.caller` : sql``}
    group by ${sql.join(keys)} order by ${sql.join([...most, ...keys.map((key) => sql`${key} nulls first`)])}
    limit ${limit + 1}`.execute(db);
  return { rows: rows.slice(0, limit).map((row) => reportRow(row, by)), truncated: rows.length > limit };
}

/** Whole days come from the daily totals. Part of a day comes from its records, or is rounded up once those are gone. */
async function sourcesOf(db: Sql, selection: Selection, columns: UsageColumn[], query: UsageQuery) {
  const refs = sql.join(columns.map((column) => sql.ref(column)));
  const sums = Object.entries(SUMS).map(
    ([name, [value, when]]) => sql`sum(case when ${when} then ${sql.ref(value)} else 0 end) as ${sql.ref(name)}`,
  );
  const summed = (source: RawBuilder<unknown>, ...conditions: Condition[]) =>
    sql`select ${refs}, ${sql.join(sums)} from ${source} where ${all([...conditions, ...selection.conditions])} group by ${refs}`;
  const records = sql`(select *, time / ${sql.lit(DAY_MS)} as day, 1 as calls from portico_records where event = 'call') as r`;

  const [from, to] = periodOf(query);
  if (from >= to) return [];
  if (query.requestId !== undefined) return [summed(records, during(from, to), ofRequest(query.requestId))];

  const { pruned_until } = await db.selectFrom('portico_history').select('pruned_until').executeTakeFirstOrThrow();
  const isExact = (time: number) => time % DAY_MS > 0 && Math.max(from, time - (time % DAY_MS)) > pruned_until;
  const firstDay = dayOf(from) + Number(isExact(from));
  const endDay = Math.ceil(to / DAY_MS) - Number(isExact(to));
  if (firstDay > endDay) return [summed(records, during(from, to))];

  const needed = [...columns, ...selection.columns];
  const [table] =
    USAGE_TABLES.find(([, key]) => needed.every((column) => key.some((own) => own === column))) ?? USAGE_TABLES[2];
  const sources = [summed(sql.table(table), await daysOf(db, firstDay, endDay, selection))];
  if (isExact(from)) sources.push(summed(records, during(from, firstDay * DAY_MS)));
  if (isExact(to)) sources.push(summed(records, during(endDay * DAY_MS, to)));
  return sources;
}

/** The tables' keys start with the day and the server. Naming each day lets a database skip the other servers. */
async function daysOf(db: Sql, first: number, end: number, { servers, callers }: Selection): Promise<Condition> {
  const range = sql<boolean>`day >= ${first} and day < ${Math.min(end, Number.MAX_SAFE_INTEGER)}`;
  if (!servers || callers) return range;
  const days = await db.selectFrom('portico_usage_by_name').select('day').distinct().where(range).execute();
  return isAnyOf(
    'day',
    days.map(({ day }) => day),
  );
}

function reportRow(row: Row, by: Dimension[]): UsageReport['rows'][number] {
  const values = by.map((name) => {
    const value = row[`by_${name}`];
    return typeof value === 'number' ? new Date(value * DAY_MS).toISOString().slice(0, 10) : value || null;
  });
  return {
    key: values[0] ?? null,
    ...Object.fromEntries(by.map((name, index) => [name, values[index]])),
    ...(by.includes('client') && { host: (row.host as string) || null }),
    calls: row.calls,
    errors: row.errors,
    toolErrors: row.tool_errors,
    meanMs: row.timed > 0 ? Math.round(row.micros / row.timed / 10) / 100 : null,
  };
}
