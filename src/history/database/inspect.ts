import { existsSync } from 'node:fs';
import { checkVersion } from './migrate.ts';
import { type DatabaseSettings, openDatabase, sqliteFile } from './open.ts';

/** Tries the database and changes nothing. Returns its schema's version, or 0, and throws if it could not be written. */
export async function inspect(settings: DatabaseSettings): Promise<number> {
  if (!settings.url && !existsSync(sqliteFile(settings.stateDir))) return 0;
  const database = await openDatabase(settings);
  const probe = database.transaction(async (sql) => {
    if ((await sql.introspection.getTables()).some(({ name }) => name === 'portico_history')) {
      await sql.deleteFrom('portico_history').where('version', '<', 0).execute();
      return checkVersion(sql);
    }
    await sql.schema.createTable('portico_check').addColumn('id', 'integer').execute();
    await sql.schema.dropTable('portico_check').execute();
    return 0;
  });
  return probe.finally(() => database.close());
}
