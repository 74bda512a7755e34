import { dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { withDocumentDigest } from './editable-files.ts';
import { adoptHostFile } from './hosts/host-file.ts';
import { escapePerCaller } from './per-caller.ts';
import { readText } from './read-text.ts';
import { type Config, configSchema } from './schema/config.ts';
import type { ServerEntry } from './schema/servers.ts';
import { withFilledValues } from './secrets.ts';
import { type Protected, refusals, settle } from './settle.ts';
import { ConfigError, ConfigSource, sentenceOf } from './source.ts';
import { locateState, type StateLocation } from './state-location.ts';
import { formatPath, isMapping, type Mapping, mappingOf, mapScalars, type Problem, valueAt } from './tree.ts';
import { idleOwners, unusableRoles } from './validation/access-checks.ts';
import { crossCheck } from './validation/cross-checks.ts';
import { overriddenGlobs, overriddenNames } from './validation/override-checks.ts';
import { idleRules } from './validation/rule-checks.ts';
import { parseWith } from './validation/schema-problems.ts';
import { idleSelectors, voidSelectors } from './validation/selector-checks.ts';
import { resolveValues } from './values.ts';

export interface LoadOptions {
  readonly env?: NodeJS.Dict<string>;
  /** Settings from the command line, by section. They win over the file's, and no variable is filled into them. */
  readonly overrides?: Record<string, Mapping>;
  /** Is told each file that the config depends on, even one that cannot be read. */
  readonly onFile?: (file: string) => void;
  /** The folder that state is kept in, when it can no longer be chosen. */
  readonly stateInUse?: string;
}

export interface Loaded {
  readonly config: Config;
  /** What the file holds that has no effect. */
  readonly notes: string[];
  /** Why servers that the file enables are not served. The rest of the config runs. */
  readonly serverErrors: string[];
  /** Present with embedded state and no `stateDir`. */
  readonly defaultState: StateLocation | undefined;
  /** The text of each file that the config was made from, by absolute path. */
  readonly files: ReadonlyMap<string, string>;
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
  const { env = process.env, overrides = {}, onFile, stateInUse } = options;
  const source = new ConfigSource(file, text);
  if (!isMapping(source.value))
    throw new ConfigError([`${file}:1: The config must be a map with the key "mcpServers".`]);
  const files = new Map([[resolve(file), text]]);
  const read: Reader = (path) => {
    onFile?.(path);
    const content = files.get(resolve(path)) ?? readText(path);
    files.set(resolve(path), content);
    return content;
  };

  const { config: adopted, names, workspace, notes, restrictions } = adoptHostFile(source, { env, read });
  const resolved = resolveValues(adopted, source, { env, workspace, read });
  const { values: written } = resolved;
  const serverProblems = [...resolved.serverProblems, ...restrictions.filter(({ path }) => path.length > 1)];
  for (const { path } of serverProblems) delete mappingOf(written.mcpServers)[path[1] as string];
  for (const [section, values] of Object.entries(overrides)) {
    if (isMapping(written[section] ?? {})) written[section] = { ...mappingOf(written[section]), ...values };
  }

  const problems = [...restrictions.filter(({ path }) => path.length === 1), ...crossCheck(written, names)];
  for (const [name, entry] of Object.entries(mappingOf(written.mcpServers)))
    addEnvFile(name, mappingOf(entry), read, problems);
  const config = parseWith(configSchema, written, [], problems);
  if (config) problems.push(...voidSelectors(config), ...unusableRoles(config));
  for (const [name, entry] of Object.entries(config?.mcpServers ?? {}))
    problems.push(...overriddenNames(name, entry, config));
  if (!config || problems.length + resolved.problems.length > 0)
    throw errorOf(source, resolved.problems, problems, overrides);

  const enabled = Object.entries(config.mcpServers)
    .filter(([, entry]) => !entry.disabled)
    .map(([name, entry]): [string, ServerEntry] => {
      const cwd = entry.command === undefined ? {} : { cwd: entry.cwd ?? workspace };
      return [name, withFilledValues({ ...entry, ...cwd }, resolved.filled.get(name) ?? [])];
    });
  const folder = dirname(resolve(file));
  const isDefault = !config.redis && written.stateDir === undefined;
  const defaultState = isDefault
    ? locateState(
        folder,
        enabled.map(([, entry]) => entry),
        env,
      )
    : undefined;
  const stateDir = (isDefault ? stateInUse : undefined) ?? defaultState?.current ?? resolve(folder, config.stateDir);

  const secrets = resolved.secretFiles.map((path): Protected => [path, 'keep that file elsewhere']);
  if (resolved.hasWrittenSecret) secrets.push([resolve(file), 'write its secrets as ${NAME}']);
  const canMove = defaultState && defaultState.wanted !== stateDir;
  const remedy = `${canMove ? 'restart the gateway to move the state, or ' : ''}move that folder elsewhere and name it in "stateDir"`;
  if (!config.redis) secrets.push([stateInUse ?? defaultState?.wanted ?? stateDir, remedy]);
  const refused = enabled.flatMap(([name, entry]) => [...refusals(name, entry, secrets)]);
  const served = enabled.filter(([name]) => !refused.some(({ path }) => path[1] === name));

  for (const server of served) server[1] = withDocumentDigest(server[1], served, read);
  const settled = settle({ ...config, stateDir }, served, read);
  return {
    config: settled,
    notes: source.describe([
      ...notes,
      ...idleSelectors(settled),
      ...idleRules(config),
      ...idleOwners(config),
      ...overriddenGlobs(config.mcpServers, config),
    ]),
    serverErrors: source.describe([...serverProblems, ...refused]),
    defaultState,
    files,
  };
}

function errorOf(source: ConfigSource, unfilled: Problem[], problems: Problem[], overrides: Mapping): ConfigError {
  // A value whose variable is missing would be reported again, for being empty.
  const blanks = new Set(unfilled.map(({ path }) => formatPath(path)));
  const isFlag = ({ path }: Problem) => path.length > 1 && valueAt(overrides, path.slice(0, 2)) !== undefined;
  const inFile = problems.filter((problem) => !isFlag(problem) && !blanks.has(formatPath(problem.path)));
  const inFlags = problems.filter(isFlag).map((problem) => `command line: ${sentenceOf(problem)}`);
  return new ConfigError([...inFlags, ...source.describe([...unfilled, ...inFile])]);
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
