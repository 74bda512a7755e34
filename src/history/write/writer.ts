import { checkVersion } from '../database/migrate.ts';
import { columnText, type Database, dayOf, MAX_LENGTHS, type RecordRow, type Sql } from '../database/tables.ts';
import { type Batch, entriesOf } from './batch.ts';
import { storeCallers } from './callers.ts';
import { BulkInsert } from './insert.ts';
import { UsageTotals } from './usage-totals.ts';

const COLUMNS = [
  'time',
  'seq',
  'event',
  'request_id',
  'caller',
  'server',
  'method',
  'name',
  'outcome',
  'micros',
  'fields',
] as const;

/** Stores batches: each one's records and their part of the daily totals, in one transaction. */
export class Writer {
  private readonly records: BulkInsert<RecordRow>;
  private readonly usage: UsageTotals;

  constructor(private readonly database: Database) {
    this.records = new BulkInsert(database.dialect, 'portico_records', COLUMNS);
    this.usage = new UsageTotals(database.dialect);
  }

  /** Storing a batch again does nothing, so it is safe to retry when a commit's answer was lost. */
  store(batch: Batch): Promise<void> {
    const entries = entriesOf(batch);
    const day = dayOf(entries.at(-1)?.time ?? 0);
    return this.database.transaction(async (sql) => {
      if (!(await isNew(sql, batch))) return;
      await checkVersion(sql);
      const callers = await storeCallers(sql, new Set(entries.map(({ caller }) => caller)), day);
      const rows = entries.map(({ time, caller, fields }, index): RecordRow => {
        const { event, requestId, server, method, name, outcome, durationMs = 0 } = JSON.parse(fields);
        return {
          time,
          seq: batch.firstSeq + index,
          event,
          request_id: columnText(requestId),
          caller: callers.get(caller) as number,
          server: columnText(server, MAX_LENGTHS.server),
          method: columnText(method, MAX_LENGTHS.method),
          name: columnText(name),
          outcome: columnText(outcome),
          micros: Math.round(durationMs * 1000),
          fields,
        };
      });
      await this.records.run(sql, rows);
      await this.usage.add(sql, rows);
    });
  }
}

/** If an earlier attempt at this batch is still open, its lock on the row makes this wait for its result. */
async function isNew(sql: Sql, { writer, number }: Batch): Promise<boolean> {
  const progress = { batch: number, day: dayOf(Date.now()) };
  const changed = await sql
    .insertInto('portico_writers')
    .values({ id: writer, ...progress })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(progress).where('portico_writers.batch', '<', number))
    .returning('id')
    .execute();
  return changed.length > 0;
}
