import { Kysely, PostgresDialect, sql } from 'kysely';
import { Pool, TypeOverrides, types } from 'pg';
import type { Database, Tables } from './tables.ts';

const MAX_CONNECTIONS = 4;
const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 20_000;
/** Any number will do that other users of the database are unlikely to pick. This spells "port". */
const LOCK = 0x706f7274;

export function openPostgres(url: string): Database {
  // Times, counts and their sums all fit a double.
  const numbers = new TypeOverrides();
  for (const type of [types.builtins.INT8, types.builtins.NUMERIC]) numbers.setTypeParser(type, Number);
  const pool = new Pool({
    connectionString: url,
    application_name: 'portico',
    types: numbers,
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    // A frozen server enforces no timeout of its own.
    query_timeout: STATEMENT_TIMEOUT_MS + 1000,
  });
  // A connection that breaks also fails its query, or is replaced by the pool if it was idle.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });

  // Set for each transaction, since poolers refuse them at connection. The second frees the locks of a frozen replica.
  const timeout = String(STATEMENT_TIMEOUT_MS);
  const settings = sql`select set_config('statement_timeout', ${timeout}, true),
    set_config('idle_in_transaction_session_timeout', ${timeout}, true), set_config('jit', 'off', true)`;
  return {
    dialect: 'postgres',
    transaction: (work) =>
      db.transaction().execute(async (transaction) => {
        await settings.execute(transaction);
        return work(transaction);
      }),
    async tryLock(transaction) {
      const lock = sql<{ held: boolean }>`select pg_try_advisory_xact_lock(${LOCK}) as held`;
      return (await lock.execute(transaction)).rows[0]?.held === true;
    },
    isOverCap: () => false,
    close: () => db.destroy(),
  };
}
