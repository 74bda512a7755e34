import { hash } from 'node:crypto';
import { basename, dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { adoptHostFile } from './host-files.ts';
import { escapePerCaller, perCallerUses } from './per-caller.ts';
import { readText } from './read-text.ts';
import { type Config, configSchema } from './schema/config.ts';
import type { ServerEntry } from './schema/servers.ts';
import { withFilledValues } from './secrets.ts';
import { slugOf } from './slug.ts';
import { ConfigError, ConfigSource, sentenceOf } from './source.ts';
import { formatPath, isMapping, type Mapping, mappingOf, mapScalars, type Problem, valueAt } from './tree.ts';
import { crossCheck, unknownServers } from './validation/cross-checks.ts';
import { parseWith } from './validation/schema-problems.ts';
import { resolveValues } from './values.ts';

export interface LoadOptions {
  readonly env?: NodeJS.Dict<string>;
  /** Settings from the command line, by section. They win over the file's, and no variable is filled into them. */
  readonly overrides?: Record<string, Mapping>;
  /** Is told each file that the config depends on, even one that cannot be read. */
  readonly onFile?: (file: string) => void;
}

export interface Loaded {
  readonly config: Config;
  /** What the file holds that has no effect. */
  readonly notes: string[];
  /** Why servers that the file enables are not served. The rest of the config runs. */
  readonly serverErrors: string[];
}

type Reader = (file: string) => string;

/** Without a file, the config is the defaults and the overrides. Throws a `ConfigError` with every problem. */
export function loadConfig(file: string | undefined, options?: LoadOptions): Loaded {
  if (file === undefined) return parseConfig('mcpServers: {}', 'portico.yaml', options);
  options?.onFile?.(file);
  return parseConfig(readText(file), file, options);
}

/** `file` names the text in messages, and relative paths start from its folder. */
export function parseConfig(text: string, file: string, options: LoadOptions = {}): Loaded {
  const { env = process.env, overrides = {}, onFile } = options;
  const source = new ConfigSource(file, text);
  if (!isMapping(source.value))
    throw new ConfigError([`${file}:1: The config must be a map with the key "mcpServers".`]);
  const folder = dirname(resolve(file));
  const workspace = basename(folder) === '.cursor' ? dirname(folder) : folder;
  const read: Reader = (path) => {
    onFile?.(path);
    return readText(path);
  };

  const notes: Problem[] = [];
  const adopted = adoptHostFile(source.value, source.isJson, notes);
  const {
    values: written,
    problems: unfilled,
    serverProblems,
    filled,
  } = resolveValues(adopted, source, { env, workspace, read });
  const names = Object.keys(mappingOf(written.mcpServers));
  for (const { path } of serverProblems) delete mappingOf(written.mcpServers)[path[1] as string];
  for (const [section, values] of Object.entries(overrides)) {
    if (isMapping(written[section] ?? {})) written[section] = { ...mappingOf(written[section]), ...values };
  }

  const problems = [...crossCheck(written, [...names, ...Object.keys(mappingOf(source.value.mcpServers))])];
  for (const [name, entry] of Object.entries(mappingOf(written.mcpServers)))
    addEnvFile(name, mappingOf(entry), read, problems);
  const config = parseWith(configSchema, written, [], problems);
  if (!config || problems.length + unfilled.length > 0) {
    // A value whose variable is missing would be reported again, for being empty.
    const blanks = new Set(unfilled.map(({ path }) => formatPath(path)));
    const isFlag = ({ path }: Problem) => path.length > 1 && valueAt(overrides, path.slice(0, 2)) !== undefined;
    const inFile = problems.filter((problem) => !isFlag(problem) && !blanks.has(formatPath(problem.path)));
    const inFlags = problems.filter(isFlag).map((problem) => `command line: ${sentenceOf(problem)}`);
    throw new ConfigError([...inFlags, ...source.describe([...unfilled, ...inFile])]);
  }

  const servers = Object.entries(config.mcpServers).flatMap(([name, entry]) => {
    if (entry.disabled || needsPersonalValues(name, entry, serverProblems)) return [];
    const cwd = entry.command === undefined ? {} : { cwd: entry.cwd ?? workspace };
    return [
      [slugOf(name), withFilledValues({ ...withTlsDigest(entry, read), ...cwd }, filled.get(name) ?? [])] as const,
    ];
  });
  const mcpServers = Object.fromEntries(servers);
  const groups = Object.entries(config.groups).map(([name, group]) => {
    const members = [...new Set(group.servers.map(slugOf))].filter((slug) => Object.hasOwn(mcpServers, slug));
    return [slugOf(name), { ...group, servers: members }] as const;
  });
  const settled: Config = {
    ...config,
    ...(config.redis && { redis: withTlsDigest(config.redis, read) }),
    mcpServers,
    groups: Object.fromEntries(groups),
    stateDir: resolve(folder, config.stateDir),
  };
  return {
    config: settled,
    notes: source.describe([...notes, ...unknownServers(settled)]),
    serverErrors: source.describe(serverProblems),
  };
}

function addEnvFile(name: string, entry: Mapping, read: Reader, problems: Problem[]): void {
  if (typeof entry.envFile !== 'string' || !isMapping(entry.env ?? {})) return;
  try {
    const variables = mapScalars(parseEnv(read(entry.envFile)), (value) => escapePerCaller(String(value)));
    entry.env = { ...mappingOf(variables), ...mappingOf(entry.env) };
  } catch (error) {
    problems.push({ path: ['mcpServers', name, 'envFile'], message: `cannot be read. ${(error as Error).message}` });
  }
}

/** Nothing supplies personal values, and a placeholder's own text must never reach a server. */
function needsPersonalValues(name: string, entry: ServerEntry, problems: Problem[]): boolean {
  const { personal } = perCallerUses(entry);
  const message = `asks each person for "${personal.join('", "')}", which Portico cannot do. Write \${NAME} or \${file:PATH} to give everyone one value`;
  if (personal.length > 0) problems.push({ path: ['mcpServers', name], message });
  return personal.length > 0;
}

/** Adds a digest of the certificate files, so that a reload sees a renewal as a changed setting. */
function withTlsDigest<T extends Pick<ServerEntry, 'tls'>>(settings: T, read: Reader): T {
  if (!settings.tls) return settings;
  const { ca, cert, key } = settings.tls;
  const contents = [ca, cert, key].map((file) => {
    try {
      return file && read(file);
    } catch {
      // Whatever opens the connection reports it, and knows which server it stops.
      return undefined;
    }
  });
  return { ...settings, tls: { ...settings.tls, digest: hash('sha256', JSON.stringify(contents)) } };
}
