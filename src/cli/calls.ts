import { existsSync } from 'node:fs';
import { ConfigError } from '../config/source.ts';
import { recordsCsv } from '../history/csv.ts';
import { sqliteFile } from '../history/database/open.ts';
import { databaseSettings, HISTORY_OFF } from '../history/history.ts';
import { operationsOf } from '../history/operations.ts';
import { callsQuery, type RecordsQuery } from '../history/query.ts';
import type { AuditRecord } from '../history/results.ts';
import { SERVE_FIRST } from '../state/state-dir.ts';
import { type ConfigOption, configOf } from './config-file.ts';

interface CallsOptions extends ConfigOption {
  format: 'table' | 'json' | 'csv';
}

const HEADINGS = ['TIME', 'USER', 'SERVER', 'CALL', 'OUTCOME', 'MS', 'REQUEST', 'WHY'];
const MAX_CELL_LENGTH = 160;

/** Reads the database itself, so it needs no admin token and works while the gateway is stopped. */
export async function run({ config, format, ...filters }: CallsOptions): Promise<void> {
  const { data: query, error } = callsQuery.safeParse(filters);
  if (error) throw new ConfigError(error.issues.map(({ path, message }) => `--${String(path[0])}: ${message}`));
  const settings = databaseSettings(configOf({ config }));
  if (!settings) throw new Error(HISTORY_OFF);
  if (!settings.url && !existsSync(sqliteFile(settings.stateDir)))
    throw new Error(`There is no history in ${settings.stateDir}. ${SERVE_FIRST}`);

  // A reader such as `head` may stop early.
  process.stdout.on('error', () => process.exit());
  const operations = operationsOf(settings);
  const read = (page: RecordsQuery) => operations.records('calls', 'all', page);
  try {
    if (format === 'csv') for await (const text of recordsCsv('calls', query, read)) process.stdout.write(text);
    else {
      const { records, next } = await read(query);
      if (format === 'json') for (const record of records) console.log(JSON.stringify(record));
      else if (records.length > 0) console.log(table(records));
      else console.error('No call matches.');
      if (next) console.error(`There are older calls. To see them, add --cursor ${next}`);
    }
  } finally {
    await operations.close();
  }
}

function table(records: AuditRecord[]): string {
  const rows = records.map((record) => {
    const { time, email, subject, server, name, method, outcome, durationMs, requestId, rule, cause } = record;
    const why = [rule && `rule ${rule}`, cause, record.errorText].filter(Boolean).join(': ');
    return [time, email ?? subject, server, name ?? method, outcome, durationMs, requestId, why].map(cell);
  });
  const widths = HEADINGS.map((heading, at) => Math.max(heading.length, ...rows.map((row) => row[at]?.length ?? 0)));
  const line = (row: string[]) => row.map((text, at) => text.padEnd(widths[at] ?? 0)).join('  ');
  return [HEADINGS, ...rows].map((row) => line(row).trimEnd()).join('\n');
}

/** Names come from callers, who must not be able to steer the terminal. */
function cell(value: unknown): string {
  return String(value ?? '-')
    .slice(0, MAX_CELL_LENGTH)
    .replace(/[\p{Cc}\p{Bidi_Control}]+/gu, ' ');
}
