import { mintToken } from '../auth/tokens/mint.ts';
import { duration, scope } from '../config/schema/units.ts';
import { ConfigError, sentenceOf } from '../config/source.ts';
import type { Problem } from '../config/tree.ts';
import { parseWith } from '../config/validation/schema-problems.ts';
import { loadKeys } from '../state/state-dir.ts';
import { type ConfigOption, configOf } from './config-file.ts';

interface TokenOptions extends ConfigOption {
  user: string;
  group?: string[];
  scope?: string[];
  ttl: string;
}

export async function run(options: TokenOptions): Promise<void> {
  const { user, group: groups, scope: scopes = [] } = options;
  const problems: Problem[] = user.trim() === '' ? [{ path: ['--user'], message: 'must not be empty' }] : [];
  const ttlMs = parseWith(duration, options.ttl, ['--ttl'], problems);
  if (groups?.some((name) => name.trim() === '')) problems.push({ path: ['--group'], message: 'must not be empty' });
  for (const name of scopes) parseWith(scope, name, ['--scope'], problems);
  if (ttlMs === undefined || problems.length > 0) throw new ConfigError(problems.map(sentenceOf));

  const config = configOf(options);
  console.log(await mintToken(config, loadKeys(config), { user, groups, scopes, ttlMs }));
}
