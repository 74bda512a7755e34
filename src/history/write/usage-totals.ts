import { sql } from 'kysely';
import { OTHER } from '../../telemetry/conventions.ts';
import {
  type Database,
  dayOf,
  type RecordRow,
  type Sql,
  USAGE_TABLES,
  type UsageColumn,
  type UsageRow,
} from '../database/tables.ts';
import { BulkInsert } from './insert.ts';

/** Callers can make up names, and usage is kept for long. Past this many in a day, new ones count as `_OTHER`. */
const MAX_NAMES_A_DAY = 10_000;

/** Adds calls to the daily totals. */
export class UsageTotals {
  private readonly names = new Set<string>();
  private day = 0;
  private readonly tables: { key: readonly UsageColumn[]; insert: BulkInsert<UsageRow> }[];

  constructor(dialect: Database['dialect']) {
    this.tables = USAGE_TABLES.map(([table, key]) => {
      const plus = (column: string) => sql<number>`${sql.ref(`${table}.${column}`)} + ${sql.ref(`excluded.${column}`)}`;
      const insert = new BulkInsert<UsageRow>(dialect, table, [...key, 'calls', 'micros'], (builder) =>
        builder.onConflict((conflict) =>
          conflict.columns(key).doUpdateSet({ calls: plus('calls'), micros: plus('micros') }),
        ),
      );
      return { key, insert };
    });
  }

  async add(db: Sql, records: readonly RecordRow[]): Promise<void> {
    let rows: UsageRow[] = [];
    for (const { event, time, caller, server, method, name, outcome, micros } of records) {
      if (event !== 'call') continue;
      const day = dayOf(time);
      rows.push({
        day,
        caller,
        server,
        method: this.bounded(method, day),
        name: this.bounded(name, day),
        outcome,
        micros,
        calls: 1,
      });
    }
    rows = sumBy(USAGE_TABLES[2][1], rows);
    for (const { key, insert } of this.tables) await insert.run(db, sumBy(key, rows));
  }

  private bounded(name: string, day: number): string {
    if (day > this.day) {
      this.day = day;
      this.names.clear();
    }
    if (name === '' || this.names.has(name)) return name;
    if (this.names.size >= MAX_NAMES_A_DAY) return OTHER;
    this.names.add(name);
    return name;
  }
}

/** The sums come in the order of their keys, because replicas that lock rows in one order cannot deadlock. */
function sumBy(columns: readonly UsageColumn[], rows: readonly UsageRow[]): UsageRow[] {
  const sums = new Map<string, UsageRow>();
  for (const row of rows) {
    let key = '';
    for (const column of columns) key += `${row[column]}\0`;
    const sum = sums.get(key);
    if (sum === undefined) sums.set(key, { ...row });
    else {
      sum.calls += row.calls;
      sum.micros += row.micros;
    }
  }
  return [...sums.keys()].sort().map((key) => sums.get(key) as UsageRow);
}
