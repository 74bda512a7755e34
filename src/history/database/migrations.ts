import { type ColumnDefinitionBuilder, type CreateTableBuilder, type SqlBool, sql } from 'kysely';
import type { Database, Sql } from './tables.ts';

export interface Migration {
  /**
   * The oldest version whose replicas can go on after this step. A step that only adds tables, indexes or columns with
   * defaults keeps the number of the step before it, and every step must allow the release before it.
   */
  oldestVersion: number;
  apply(db: Sql, dialect: Database['dialect']): Promise<void>;
}

/** Step n makes version n. A released step never changes. */
export const MIGRATIONS: readonly Migration[] = [{ oldestVersion: 1, apply: createTables }];

const TEXT = new Set(
  'event request_id server method name outcome fields digest key subject person client host'.split(' '),
);

async function createTables(db: Sql, dialect: Database['dialect']): Promise<void> {
  const sqlite = dialect === 'sqlite';
  // Comparing bytes is faster than a locale's order, and is what SQLite does.
  const text = sqlite ? sql`text` : sql`text collate "C"`;
  const required = (column: ColumnDefinitionBuilder) => column.notNull();
  const table = (name: string, columns: string[]) =>
    columns.reduce<CreateTableBuilder<string, string>>(
      (builder, column) => builder.addColumn(column, TEXT.has(column) ? text : 'bigint', required),
      db.schema.createTable(name),
    );
  const keyed = (name: string, key: string[], rest: string[]) =>
    table(name, [...key, ...rest])
      .addPrimaryKeyConstraint(`${name}_key`, key)
      .$call((builder) => (sqlite ? builder.modifyEnd(sql`without rowid`) : builder));
  const index = (name: string, suffix: string, columns: string[]) =>
    db.schema.createIndex(`${name}_${suffix}`).on(name).columns(columns);

  const order = ['time', 'seq'];
  const totals = ['calls', 'micros'];
  const about = ['event', 'request_id', 'caller', 'server', 'method', 'name', 'outcome', 'micros', 'fields'];
  const statements = [
    keyed('portico_records', order, about),
    index('portico_records', 'request', ['request_id']),
    index('portico_records', 'caller', ['caller', ...order]),
    index('portico_records', 'server', ['server', ...order]),
    // Failures and changes are few among the calls that went well.
    index('portico_records', 'not_ok', order).where(sql<SqlBool>`outcome <> 'ok'`),
    index('portico_records', 'server_not_ok', ['server', ...order]).where(sql<SqlBool>`outcome <> 'ok'`),
    index('portico_records', 'changes', order).where(sql<SqlBool>`event <> 'call'`),

    table('portico_callers', ['digest', 'key', 'subject', 'person', 'client', 'host', 'day', 'fields']).addColumn(
      'id',
      'integer',
      (id) => (sqlite ? id.primaryKey().autoIncrement() : id.primaryKey().generatedByDefaultAsIdentity()),
    ),
    index('portico_callers', 'digest', ['digest']).unique(),
    keyed('portico_caller_groups', ['caller', 'name'], []),

    keyed('portico_usage_by_name', ['day', 'server', 'method', 'name', 'outcome'], totals),
    keyed('portico_usage_by_caller', ['day', 'caller', 'method', 'outcome'], totals),
    keyed('portico_usage', ['day', 'server', 'caller', 'method', 'name', 'outcome'], totals),
    index('portico_usage', 'caller', ['caller', 'day']),

    table('portico_writers', ['batch', 'day']).addColumn('id', text, (id) => id.primaryKey()),
  ];
  for (const statement of statements) await statement.execute();
}
