import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { adoptHostFile } from './host-files.ts';
import { type Config, configSchema } from './schema/config.ts';
import { slugOf } from './slug.ts';
import { ConfigError, ConfigSource, sentenceOf } from './source.ts';
import { formatPath, isMapping, type Mapping, mappingOf, type Problem, valueAt } from './tree.ts';
import { crossCheck, unknownServers } from './validation/cross-checks.ts';
import { parseWith } from './validation/schema-problems.ts';
import { resolveValues, workspaceOf } from './values.ts';

export interface LoadOptions {
  readonly env?: NodeJS.Dict<string>;
  /** Settings from the command line, by section. They win over the file's, and no variable is filled into them. */
  readonly overrides?: Record<string, Mapping>;
}

export interface Loaded {
  readonly config: Config;
  /** What the file holds that has no effect. */
  readonly notes: string[];
}

/** Without a file, the config is the defaults and the overrides. Throws a `ConfigError` with every problem. */
export function loadConfig(file: string | undefined, options?: LoadOptions): Loaded {
  return parseConfig(file === undefined ? 'mcpServers: {}' : readText(file), file ?? 'portico.yaml', options);
}

/** `file` names the text in messages, and relative paths start from its folder. */
export function parseConfig(
  text: string,
  file: string,
  { env = process.env, overrides = {} }: LoadOptions = {},
): Loaded {
  const source = new ConfigSource(file, text);
  const folder = dirname(resolve(file));
  if (!isMapping(source.value))
    throw new ConfigError([`${file}:1: The config must be a map with the key "mcpServers".`]);

  const notes: Problem[] = [];
  const unset: Problem[] = [];
  const adopted = adoptHostFile(source.value, source.isJson, notes);
  const written = mappingOf(resolveValues(adopted, source, { env, folder }, unset));
  for (const [section, values] of Object.entries(overrides)) {
    if (isMapping(written[section] ?? {})) written[section] = { ...mappingOf(written[section]), ...values };
  }

  const problems = [...crossCheck(written, Object.keys(mappingOf(source.value.mcpServers)))];
  for (const [name, entry] of Object.entries(mappingOf(written.mcpServers)))
    addEnvFile(name, mappingOf(entry), problems);
  const config = parseWith(configSchema, written, [], problems);
  if (config && problems.length + unset.length === 0) {
    const settled = settle(config, folder);
    return { config: settled, notes: source.describe([...notes, ...unknownServers(settled)]) };
  }

  // A value whose variable is missing would be reported again, for being empty.
  const blanks = new Set(unset.map(({ path }) => formatPath(path)));
  const isFlag = ({ path }: Problem) => path.length > 1 && valueAt(overrides, path.slice(0, 2)) !== undefined;
  const inFile = problems.filter((problem) => !isFlag(problem) && !blanks.has(formatPath(problem.path)));
  const inFlags = problems.filter(isFlag).map((problem) => `command line: ${sentenceOf(problem)}`);
  throw new ConfigError([...inFlags, ...source.describe([...unset, ...inFile])]);
}

function readText(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const reasons: NodeJS.Dict<string> = {
      ENOENT: 'There is no such file.',
      EISDIR: 'This is a folder. Name the file in it.',
      ERR_ENCODING_INVALID_ENCODED_DATA: 'The file is not UTF-8. Save it as UTF-8.',
    };
    throw new ConfigError([`${file}: ${reasons[code ?? ''] ?? message}`]);
  }
}

function addEnvFile(name: string, entry: Mapping, problems: Problem[]): void {
  if (typeof entry.envFile !== 'string' || !isMapping(entry.env ?? {})) return;
  try {
    entry.env = { ...parseEnv(readText(entry.envFile)), ...mappingOf(entry.env) };
  } catch (error) {
    problems.push({ path: ['mcpServers', name, 'envFile'], message: `cannot be read. ${(error as Error).message}` });
  }
}

/** Keys servers and groups by slug, and anchors the folders that have a default. */
function settle(config: Config, folder: string): Config {
  const enabled = Object.entries(config.mcpServers).filter(([, entry]) => !entry.disabled);
  const mcpServers = bySlug(Object.fromEntries(enabled), (entry) =>
    entry.command === undefined ? entry : { ...entry, cwd: entry.cwd ?? workspaceOf(folder) },
  );
  const groups = bySlug(config.groups, (group) => ({
    ...group,
    servers: [...new Set(group.servers.map(slugOf))].filter((slug) => Object.hasOwn(mcpServers, slug)),
  }));
  return { ...config, mcpServers, groups, stateDir: resolve(folder, config.stateDir) };
}

function bySlug<T>(entries: Record<string, T>, change: (entry: T) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(entries).map(([name, entry]) => [slugOf(name), change(entry)]));
}
