import type { Generated, Kysely } from 'kysely';

export const DAY_MS = 86_400_000;

/** Days are counted from the epoch, in UTC. */
export function dayOf(time: number): number {
  return Math.floor(time / DAY_MS);
}

/** One audit record. Its columns are for finding it, and an absent value is the empty string. */
export interface RecordRow {
  time: number;
  /** Orders the records of one millisecond. */
  seq: number;
  event: string;
  request_id: string;
  caller: number;
  server: string;
  method: string;
  name: string;
  outcome: string;
  micros: number;
  /** The record as JSON, without its time and its caller's fields. */
  fields: string;
}

/** A caller with the client and groups that they had. Many records share one, so a long list of groups is held once. */
export interface CallerRow {
  id: Generated<number>;
  digest: string;
  key: string;
  subject: string;
  /** The e-mail address, or else the subject. */
  person: string;
  client: string;
  host: string;
  /** The last day with a record of theirs. */
  day: number;
  fields: string;
}

export type UsageRow = Pick<RecordRow, 'caller' | 'server' | 'method' | 'name' | 'outcome' | 'micros'> & {
  day: number;
  calls: number;
};
export type UsageColumn = Exclude<keyof UsageRow, 'calls' | 'micros'>;

/** Daily totals and their keys, smallest first. A query reads the first that has the columns it needs. */
export const USAGE_TABLES = [
  ['portico_usage_by_name', ['day', 'server', 'method', 'name', 'outcome']],
  ['portico_usage_by_caller', ['day', 'caller', 'method', 'outcome']],
  ['portico_usage', ['day', 'server', 'caller', 'method', 'name', 'outcome']],
] as const satisfies readonly [string, UsageColumn[]][];

export interface Tables extends Record<(typeof USAGE_TABLES)[number][0], UsageRow> {
  /** One row: the schema's version, the oldest version that can still use it, and the time up to which records are gone. */
  portico_history: { version: number; oldest_version: number; pruned_until: number };
  portico_records: RecordRow;
  portico_callers: CallerRow;
  portico_caller_groups: { caller: number; name: string };
  /** The last batch that each process stored. */
  portico_writers: { id: string; batch: number; day: number };
}

export type Sql = Kysely<Tables>;

/** What differs between SQLite and PostgreSQL. Everything else is written once. */
export interface Database {
  readonly dialect: 'sqlite' | 'postgres';
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Whether no other process holds the lock. It lasts until the transaction ends. */
  tryLock(sql: Sql): Promise<boolean>;
  /** Whether the data has outgrown its cap. */
  isOverCap(): boolean;
  close(): Promise<void>;
}

/** A server, a method and a name share an entry of an index, which PostgreSQL limits to 2,704 bytes. */
export const MAX_LENGTHS = { server: 128, method: 128, name: 513 };

/** NUL, which PostgreSQL refuses, and half of a surrogate pair, which UTF-8 cannot hold. */
const UNSTORABLE = /[\0\p{Surrogate}]/gu;

/** Text as a column holds it, short enough for an index. The record itself keeps the original. */
export function columnText(value: unknown, maxLength = MAX_LENGTHS.name): string {
  return typeof value === 'string' ? value.slice(0, maxLength).replace(UNSTORABLE, '\uFFFD') : '';
}
