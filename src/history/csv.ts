import { stringify } from 'csv-stringify/sync';
import { dimensionsOf, MAX_PAGE, type RecordsQuery, type UsageQuery } from './query.ts';
import type { RecordsPage, UsageReport } from './results.ts';

const WHO = ['issuer', 'subject', 'email', 'client'];
const COLUMNS = {
  calls: [
    ...['time', 'requestId', ...WHO, 'host', 'groups', 'address', 'endpoint', 'server', 'method', 'name', 'decision'],
    ...['rule', 'outcome', 'status', 'errorCode', 'errorKind', 'cause', 'errorText', 'durationMs', 'arguments'],
  ],
  events: ['time', 'event', ...WHO, 'address', 'server', 'name', 'requestId', 'record'],
};

/** A spreadsheet would run text that starts like a formula, so such text gets a `'` in front. Numbers stay numbers. */
function csv(rows: object[], columns: string[], header: boolean): string {
  return stringify(rows, {
    columns,
    header,
    record_delimiter: 'windows',
    escape_formulas: true,
    // A spreadsheet that splits cells at these would otherwise find a formula in the middle of a name.
    quoted_match: /[;\t\r\n]/,
    cast: { number: (value) => ({ value: String(value), escape_formulas: false }) },
  });
}

/** Every record that matches, a page at a time, unless the query has a `limit`. */
export async function* recordsCsv(
  kind: keyof typeof COLUMNS,
  query: RecordsQuery,
  read: (query: RecordsQuery) => Promise<RecordsPage>,
): AsyncGenerator<string> {
  let { cursor } = query;
  do {
    const { records, next } = await read({ ...query, cursor, limit: query.limit ?? MAX_PAGE });
    yield csv(
      records.map((record) => ({ ...record, record })),
      COLUMNS[kind],
      cursor === query.cursor,
    );
    cursor = next ?? undefined;
  } while (cursor !== undefined && query.limit === undefined);
}

export function usageCsv(query: UsageQuery, { rows }: UsageReport): string {
  const by = dimensionsOf(query);
  const keys = ['key', ...by.slice(1), ...(by.includes('client') ? ['host'] : [])];
  return csv(rows, [...keys, 'calls', 'errors', 'toolErrors', 'meanMs'], true);
}
