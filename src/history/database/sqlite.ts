import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import Libsql from 'libsql';
import { LRUCache } from 'lru-cache';
import type { Database, Tables } from './tables.ts';

const BUSY_TIMEOUT_MS = 5000;
const MAX_STATEMENTS = 64;
const MAX_LOG_BYTES = 16 * 2 ** 20;
/** Pruning starts below the cap, which leaves room for the batch that is being written. */
const FULL = 0.9;

/** Every call to SQLite blocks its thread, so the gateway opens this only in a worker. */
export function openSqlite(file: string, maxBytes: number): Database {
  const db = new Libsql(file, { timeout: BUSY_TIMEOUT_MS });
  const pragma = (name: string) => (db.prepare(`pragma ${name}`).raw().all() as [[number]])[0][0];
  // Freed pages go back to the disk at each commit. A power cut can lose the last commits, and cannot damage the file.
  if (pragma('page_count') === 0) db.exec('pragma page_size = 8192; pragma auto_vacuum = full');
  db.exec(`pragma journal_mode = wal; pragma synchronous = normal; pragma journal_size_limit = ${MAX_LOG_BYTES}`);
  db.exec('pragma cache_size = -32000; pragma wal_autocheckpoint = 2000');
  const pageSize = pragma('page_size');

  const statements = new LRUCache<string, SqliteStatement>({
    max: MAX_STATEMENTS,
    memoMethod: (text) => db.prepare(text) as SqliteStatement,
  });
  const database: SqliteDatabase = {
    prepare: (text) => statements.memo(text),
    close: () => db.close(),
    get inTransaction() {
      return db.inTransaction;
    },
  };
  const sql = new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
  return {
    dialect: 'sqlite',
    transaction: (work) => sql.transaction().execute(work),
    // Embedded state admits one process.
    tryLock: async () => true,
    isOverCap: () => pragma('page_count') * pageSize > maxBytes * FULL,
    close: () => sql.destroy(),
  };
}
