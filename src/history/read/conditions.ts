import { type Expression, type SqlBool, sql } from 'kysely';
import { columnText, DAY_MS, MAX_LENGTHS, type Sql, type UsageColumn } from '../database/tables.ts';
import { FAILURES, type Filters, type Scope } from '../query.ts';

/** Up to this many callers are named one by one in a query, and more by a subquery. */
const MAX_LISTED_CALLERS = 50;

export type Condition = Expression<SqlBool>;

/** A scope and filters as SQL, on the columns that records and usage share. */
export interface Selection {
  conditions: Condition[];
  /** The columns that the conditions read. */
  columns: UsageColumn[];
  /** The only callers, and the only servers, that can match, where they are few. */
  callers: readonly number[] | undefined;
  servers: readonly string[] | undefined;
}

export function isAnyOf(column: string, values: readonly unknown[]): Condition {
  return values.length === 0 ? sql`1 = 0` : sql`${sql.ref(column)} in (${sql.join(values)})`;
}

export function all(conditions: readonly Condition[]): Condition {
  return conditions.length === 0 ? sql`1 = 1` : sql`${sql.join(conditions, sql` and `)}`;
}

/** The one place where a scope becomes SQL. */
export async function select(db: Sql, scope: Scope, filters: Filters): Promise<Selection> {
  const selection: Selection = { conditions: [], columns: [], callers: undefined, servers: undefined };
  const add = (column: UsageColumn, condition: Condition) => {
    selection.columns.push(column);
    selection.conditions.push(condition);
  };

  const allowed = scope !== 'all' && 'servers' in scope ? scope.servers : undefined;
  const { server, outcome } = filters;
  selection.servers =
    server === undefined ? allowed : (allowed?.filter((name) => name === server) ?? [columnText(server)]);
  if (selection.servers) add('server', isAnyOf('server', selection.servers));

  const callers = callersOf(db, scope, filters);
  if (callers) {
    const ids = (await callers.limit(MAX_LISTED_CALLERS + 1).execute()).map(({ id }) => id);
    if (ids.length <= MAX_LISTED_CALLERS) selection.callers = ids;
    add('caller', selection.callers ? isAnyOf('caller', ids) : sql`caller in ${callers}`);
  }

  for (const column of ['method', 'name'] as const)
    if (filters[column] !== undefined) add(column, isAnyOf(column, [columnText(filters[column], MAX_LENGTHS[column])]));
  if (outcome !== undefined) add('outcome', isAnyOf('outcome', outcome === 'error' ? FAILURES : [outcome]));
  // A partial index is used only by a query that spells out its condition.
  if (outcome !== undefined && outcome !== 'ok') add('outcome', sql`outcome <> 'ok'`);
  return selection;
}

/** The milliseconds from `from` up to, and not including, `to`. */
export function periodOf({ from, to }: Filters): [from: number, to: number] {
  const end = to === undefined ? Number.POSITIVE_INFINITY : Date.parse(to) + (to.includes('T') ? 0 : DAY_MS);
  return [from === undefined ? 0 : Date.parse(from), end];
}

export function during(from: number, to: number): Condition {
  return to === Number.POSITIVE_INFINITY ? sql`time >= ${from}` : sql`time >= ${from} and time < ${to}`;
}

export function ofRequest(requestId: string): Condition {
  return sql`request_id = ${columnText(requestId.trim().toLowerCase())}`;
}

function callersOf(db: Sql, scope: Scope, { user, group, client }: Filters) {
  const conditions: Condition[] = [];
  // Records with no caller have an empty key, and are no one's own.
  if (scope !== 'all' && 'callerKey' in scope) conditions.push(sql`"key" = ${scope.callerKey} and "key" <> ''`);
  if (user !== undefined)
    conditions.push(sql`(subject = ${columnText(user)} or person = ${columnText(user.toLowerCase())})`);
  if (client !== undefined) conditions.push(sql`${columnText(client)} in (client, host)`);
  if (group !== undefined)
    conditions.push(
      sql`id in ${db.selectFrom('portico_caller_groups').select('caller').where('name', '=', columnText(group))}`,
    );
  return conditions.length > 0 ? db.selectFrom('portico_callers').select('id').where(all(conditions)) : undefined;
}
