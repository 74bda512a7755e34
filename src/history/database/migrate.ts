import { setTimeout as sleep } from 'node:timers/promises';
import { MIGRATIONS } from './migrations.ts';
import type { Database, Sql } from './tables.ts';

const LOCK_RETRY_MS = 100;

/** Brings the schema up to date, in one transaction. A newer schema is left alone, so two releases can share it. */
export async function migrate(database: Database, migrations = MIGRATIONS): Promise<void> {
  const attempt = async (sql: Sql) => {
    if (!(await database.tryLock(sql))) return false;
    await sql.schema
      .createTable('portico_history')
      .ifNotExists()
      .addColumn('version', 'integer')
      .addColumn('oldest_version', 'integer')
      .addColumn('pruned_until', 'bigint')
      .execute();
    const found = await checkVersion(sql, migrations.length);
    if (found === 0)
      await sql.insertInto('portico_history').values({ version: 0, oldest_version: 0, pruned_until: 0 }).execute();
    for (const { apply, oldestVersion } of migrations.slice(found)) {
      await apply(sql, database.dialect);
      await sql
        .updateTable('portico_history')
        .set({ version: migrations.length, oldest_version: oldestVersion })
        .execute();
    }
    return true;
  };
  while (!(await database.transaction(attempt))) await sleep(LOCK_RETRY_MS);
}

/** Returns the schema's version, and throws if a release that knows only up to `known` must not use it. */
export async function checkVersion(sql: Sql, known = MIGRATIONS.length): Promise<number> {
  const found = await sql.selectFrom('portico_history').select(['version', 'oldest_version']).executeTakeFirst();
  if (found && found.oldest_version > known) {
    throw new Error(
      `The history's schema is version ${found.version}, and this release knows only version ${known}. Upgrade Portico.`,
    );
  }
  return found?.version ?? 0;
}
