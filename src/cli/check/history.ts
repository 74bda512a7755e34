import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import type { Config } from '../../config/schema/config.ts';
import { sqliteFile } from '../../history/database/open.ts';
import { databaseSettings, HISTORY_OFF } from '../../history/history.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';

export async function checkHistory(config: Config): Promise<IssuerFinding[]> {
  const settings = databaseSettings(config);
  if (!settings) return [{ ok: true, found: HISTORY_OFF }];
  const place = settings.url ? `PostgreSQL at ${settings.url}` : `SQLite in ${sqliteFile(settings.stateDir)}`;
  try {
    const { inspect } = await import('../../history/database/inspect.ts');
    const version = await inspect(settings);
    return [{ ok: true, found: `${place} ${version ? `has schema version ${version}` : 'will be set up at start'}.` }];
  } catch (error) {
    const fix = settings.url
      ? 'Check "history", and that its user may create and write tables.'
      : 'Check that this user can write the file. If it is damaged, restore it or move it aside.';
    return [{ ok: false, found: `${place} cannot be used: ${reasonOf(error)}`, fix }];
  }
}
