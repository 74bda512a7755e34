import { join } from 'node:path';
import type { HistorySettings } from '../../config/schema/history.ts';
import type { Database } from './tables.ts';

const DEFAULT_MAX_SIZE = 2 ** 30;

export type DatabaseSettings = HistorySettings & { stateDir: string };

export function sqliteFile(stateDir: string): string {
  return join(stateDir, 'history.db');
}

/** Loads only the driver that the settings ask for. */
export async function openDatabase({ url, stateDir, maxSize = DEFAULT_MAX_SIZE }: DatabaseSettings): Promise<Database> {
  if (url) return (await import('./postgres.ts')).openPostgres(url);
  return (await import('./sqlite.ts')).openSqlite(sqliteFile(stateDir), maxSize);
}
