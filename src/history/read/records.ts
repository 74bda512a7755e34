import { sql } from 'kysely';
import { FAULTS, RESOURCE_NOT_FOUND } from '../../protocol/errors.ts';
import { AUDIT_KIND } from '../../telemetry/audit.ts';
import { columnText, type Sql } from '../database/tables.ts';
import type { RecordsQuery, Scope } from '../query.ts';
import type { AuditRecord, RecordsPage } from '../results.ts';
import { all, type Condition, during, isAnyOf, ofRequest, periodOf, select } from './conditions.ts';

const DEFAULT_PAGE = 100;
const MAX_SERVER_RANGES = 50;

/** A page of calls, or of all other records, newest first. */
export async function readRecords(
  db: Sql,
  kind: 'calls' | 'events',
  scope: Scope,
  query: RecordsQuery,
): Promise<RecordsPage> {
  const { requestId, event, cursor, limit = DEFAULT_PAGE } = query;
  const { conditions, callers, servers } = await select(db, scope, query);
  conditions.push(kind === 'calls' ? sql`event = 'call'` : sql`event <> 'call'`);
  if (event !== undefined) conditions.push(isAnyOf('event', [columnText(event)]));
  if (query.from || query.to) conditions.push(during(...periodOf(query)));
  if (cursor !== undefined) conditions.push(sql`(time, seq) < (${sql.join(cursor.split('-').map(Number))})`);

  // An index gives the newest records of one caller or one server at once. For several, a database would sort them all.
  let ranges: Condition[] = [all([])];
  if (requestId !== undefined) ranges = [ofRequest(requestId)];
  else if (callers) ranges = callers.map((id) => sql`caller = ${id}`);
  else if (servers && servers.length <= MAX_SERVER_RANGES) ranges = servers.map((name) => sql`server = ${name}`);
  if (ranges.length === 0) return { records: [], next: null };

  const newest = (range: Condition) =>
    db
      .selectFrom('portico_records')
      .select(['time', 'seq', 'caller', 'fields'])
      .where(all([range, ...conditions]))
      .orderBy('time', 'desc')
      .orderBy('seq', 'desc')
      .limit(limit + 1)
      .as('newest');
  const found = ranges.map((range) => db.selectFrom(newest(range)).selectAll()).reduce((a, b) => a.unionAll(b));
  const rows = await db
    .selectFrom(found.as('found'))
    .innerJoin('portico_callers', 'id', 'caller')
    .select(['time', 'seq', 'found.fields', 'portico_callers.fields as who'])
    .orderBy('time', 'desc')
    .orderBy('seq', 'desc')
    .limit(limit + 1)
    .execute();

  const isOwn = scope !== 'all' && 'callerKey' in scope;
  const records = rows.slice(0, limit).map(({ time, who, fields }): AuditRecord => {
    const record = {
      level: 'info',
      time: new Date(time).toISOString(),
      ...AUDIT_KIND,
      ...JSON.parse(who),
      ...JSON.parse(fields),
    };
    return isOwn ? asShownToCaller(record) : record;
  });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { records, next: last ? `${last.time}-${last.seq}` : null };
}

/** The ways to say "there is no such thing". Legacy hosts have a code of their own for resources. */
const NOT_FOUND_CODES = new Set<unknown>([FAULTS.invalid_params.code, FAULTS.not_found.code, RESOURCE_NOT_FOUND]);

/** Leaves out what names internal addresses and rules, or tells a hidden server, tool or resource from an absent one. */
function asShownToCaller({ cause, decision, rule, dryRun, ...record }: AuditRecord): AuditRecord {
  // The caller was told of any other refusal when it was made.
  if (!NOT_FOUND_CODES.has(record.errorCode)) return record.outcome === 'ok' ? record : { ...record, decision };
  const { server, name, errorKind, errorText, ...rest } = record;
  return rest;
}
