import type { HistorySettings } from '../../config/schema/history.ts';
import { checkVersion } from '../database/migrate.ts';
import { type Database, dayOf, type Sql, USAGE_TABLES } from '../database/tables.ts';

/** Records go in steps, so that no transaction is long and batches are stored in between. */
const EXPIRY_STEP = 20_000;
const CAP_STEP = 500;

type Retention = Pick<HistorySettings, 'keepCalls' | 'keepUsage'>;

/** Deletes some of what has expired, and says whether there is more. One replica does it at a time. */
export function expire(database: Database, { keepCalls, keepUsage }: Retention, now = Date.now()): Promise<boolean> {
  return database.transaction(async (sql) => {
    if (!(await database.tryLock(sql))) return false;
    await checkVersion(sql);
    if (await deleteRecords(sql, EXPIRY_STEP, now - keepCalls)) return true;
    if (await deleteUsageDay(sql, dayOf(now - keepUsage))) return true;
    const unused = dayOf(now - Math.max(keepCalls, keepUsage));
    const callers = sql.selectFrom('portico_callers').select('id').where('day', '<', unused);
    await sql.deleteFrom('portico_caller_groups').where('caller', 'in', callers).execute();
    for (const table of ['portico_callers', 'portico_writers'] as const)
      await sql.deleteFrom(table).where('day', '<', unused).execute();
    return false;
  });
}

/** Deletes the oldest records until the data fits its cap, and the oldest usage only when no record is left. */
export async function fitCap(database: Database): Promise<void> {
  const step = async (sql: Sql) =>
    (await deleteRecords(sql, CAP_STEP, Number.MAX_SAFE_INTEGER)) || deleteUsageDay(sql, dayOf(Date.now()));
  while (database.isOverCap() && (await database.transaction(step)));
}

/** Deletes about `count` of the oldest records from before a time, and says whether there were any. */
async function deleteRecords(sql: Sql, count: number, before: number): Promise<boolean> {
  const oldest = sql
    .selectFrom('portico_records')
    .select('time')
    .where('time', '<', before)
    .orderBy('time')
    .limit(count);
  const { until } = await sql
    .selectFrom(oldest.as('oldest'))
    .select(({ fn }) => fn.max<number | null>('time').as('until'))
    .executeTakeFirstOrThrow();
  if (until === null) return false;
  await sql.deleteFrom('portico_records').where('time', '<=', until).execute();
  await sql.updateTable('portico_history').set({ pruned_until: until }).where('pruned_until', '<', until).execute();
  return true;
}

async function deleteUsageDay(sql: Sql, before: number): Promise<boolean> {
  const oldest = await sql
    .selectFrom('portico_usage')
    .select('day')
    .where('day', '<', before)
    .orderBy('day')
    .limit(1)
    .executeTakeFirst();
  if (oldest === undefined) return false;
  for (const [table] of USAGE_TABLES) await sql.deleteFrom(table).where('day', '<=', oldest.day).execute();
  return true;
}
