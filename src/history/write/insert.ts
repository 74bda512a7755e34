import { CompiledQuery, type InsertQueryBuilder } from 'kysely';
import type { Database, Sql, Tables } from '../database/tables.ts';

/** Statements take one of these numbers of rows, so that there are few of them to compile and prepare. */
const SIZES = [256, 64, 16, 4, 1];

type Builder = InsertQueryBuilder<Tables, keyof Tables, unknown>;

/** Inserts many rows into one table. Building a query costs more than running it, so each is built once. */
export class BulkInsert<Row> {
  private readonly statements = new Map<number, string>();

  /** `finish` may add a clause that takes no parameters. */
  constructor(
    private readonly dialect: Database['dialect'],
    private readonly table: keyof Tables,
    private readonly columns: readonly (keyof Row)[],
    private readonly finish = (insert: Builder): Builder => insert,
  ) {}

  async run(sql: Sql, rows: readonly Row[]): Promise<void> {
    let done = 0;
    for (const size of SIZES) {
      while (rows.length - done >= size) {
        const values: unknown[] = [];
        for (const end = done + size; done < end; done++) {
          for (const column of this.columns) values.push((rows[done] as Row)[column]);
        }
        await sql.executeQuery(CompiledQuery.raw(this.statement(sql, size), values));
      }
    }
  }

  private statement(sql: Sql, size: number): string {
    let text = this.statements.get(size);
    if (text === undefined) {
      const blank = Object.fromEntries(this.columns.map((column) => [column, 0]));
      const insert = sql.insertInto(this.table).values(new Array(size).fill(blank));
      // A failure undoes the whole transaction, so SQLite need not copy each page to be able to undo one statement.
      text = this.finish(this.dialect === 'sqlite' ? insert.orFail() : insert).compile().sql;
      this.statements.set(size, text);
    }
    return text;
  }
}
