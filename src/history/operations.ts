import { lazy } from '../runtime/lazy.ts';
import { checkVersion, migrate } from './database/migrate.ts';
import { type DatabaseSettings, openDatabase } from './database/open.ts';
import type { Sql } from './database/tables.ts';
import type { RecordsQuery, Scope, UsageQuery } from './query.ts';
import { readRecords } from './read/records.ts';
import { readUsage } from './read/usage.ts';
import type { Batch } from './write/batch.ts';
import { expire, fitCap } from './write/retention.ts';
import { Writer } from './write/writer.ts';

export type Operations = ReturnType<typeof operationsOf>;

/** All that is done with the database. The gateway calls these in worker threads, and commands call them directly. */
export function operationsOf(settings: DatabaseSettings) {
  const open = lazy(() => openDatabase(settings));
  let writer: Writer | undefined;

  async function writing<T>(work: (writer: Writer) => Promise<T>): Promise<T> {
    const database = await open();
    try {
      if (!writer) await migrate(database);
      writer ??= new Writer(database);
      const result = await work(writer);
      await fitCap(database);
      return result;
    } catch (error) {
      // The database may come back empty, or restored to an older schema.
      writer = undefined;
      throw error;
    }
  }

  async function reading<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return (await open()).transaction(async (sql) => {
      await checkVersion(sql);
      return work(sql);
    });
  }

  return {
    store: (batch: Batch) => writing((writer) => writer.store(batch)),
    expire: () => writing(async () => expire(await open(), settings)),
    records: (kind: 'calls' | 'events', scope: Scope, query: RecordsQuery) =>
      reading((sql) => readRecords(sql, kind, scope, query)),
    usage: (scope: Scope, query: UsageQuery) => reading((sql) => readUsage(sql, scope, query)),
    close: async () => (await open()).close(),
  };
}
