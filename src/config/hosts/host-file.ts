import { basename, dirname, resolve } from 'node:path';
import { glob } from '../../policy/glob.ts';
import type { Surroundings } from '../placeholders.ts';
import type { ConfigSource } from '../source.ts';
import { isMapping, listOf, type Mapping, mappingOf, mapScalars, valueAt } from '../tree.ts';
import { keysAt } from '../validation/outline.ts';
import { splitCommand, withHomeExpanded } from './command-line.ts';
import { COMMON, type Dialect, dialectOf, permissionsOf } from './dialects.ts';
import { adoptEntry } from './entry.ts';
import { type Findings, withoutForeignKeys, withoutHarmlessKeys } from './ignored-keys.ts';
import { withInputLabels } from './inputs.ts';
import { applyPermissions } from './permissions.ts';
import { isSwitchedOff } from './server-lists.ts';

/** The folders in a project where hosts keep their files. Relative paths in those start from the project. */
const HOST_FOLDER =
  /[/\\]\.(vscode|gemini|qwen|codex|zed|roo|kilocode|amazonq|opencode|claude-plugin|devcontainer|kiro[/\\]settings)$/;
/** Transports that only their host can open. */
const HOST_TRANSPORTS = new Set<unknown>(['ws', 'sdk', 'extension']);
/** `Bearer $KEY`, which no server would accept as it stands. */
const BARE_VARIABLE = /^(\w+ )?\$([A-Z_][A-Z\d_]*)$/;

export interface AdoptedFile extends Findings {
  /** The file in Portico's keys. */
  readonly config: Mapping;
  /** Every server that the file names, even one that is left out. */
  readonly names: string[];
  readonly workspace: string;
}

/** Rewrites a host's own file in Portico's keys. In a file of Portico's it rewrites only entries pasted from a host's. */
export function adoptHostFile(source: ConfigSource, base: Omit<Surroundings, 'workspace'>): AdoptedFile {
  const file = mappingOf(source.value);
  const path = resolve(source.file);
  const dialect = source.isYaml ? COMMON : dialectOf(file, path);
  const [wrapper] = dialect.servers;
  const isHostsOwn = (key: string) =>
    wrapper === undefined || key === wrapper || (dialect.ownSections?.includes(key) && !isOurs(file, key));
  const sections = Object.fromEntries(Object.entries(file).filter(([key]) => !isHostsOwn(key)));
  const isHostFile = !source.isYaml && !keysAt([]).some((key) => key in sections);
  const folder = dirname(path);
  const workspace =
    basename(folder) === '.cursor' ? dirname(folder) : isHostFile ? folder.replace(HOST_FOLDER, '') : folder;
  source.serversAt = dialect.servers;

  const findings: Findings = { notes: [], restrictions: [] };
  const config = isHostFile
    ? withoutForeignKeys(sections, [], dialect === COMMON, findings)
    : withoutHarmlessKeys(sections, []);
  const servers = valueAt(file, dialect.servers);
  const entries = Object.entries(mappingOf(servers)).filter(([name]) => name !== '$schema');
  const inputs = valueAt(file, [...dialect.servers.slice(0, -1), 'inputs']);
  const confirmations: Mapping[] = [];
  const adopted = entries.flatMap(([name, written]) => {
    if (!isMapping(written)) return [[name, written]];
    const at = ['mcpServers', name];
    const entry = withInputLabels(translate(written, dialect, isHostFile, { ...base, workspace }), inputs);
    if (entry.disabled === true || (isHostFile && isSwitchedOff(file, name, entry))) return [];
    if (HOST_TRANSPORTS.has(entry.type)) {
      findings.notes.push({ path: at, message: `is left out: its type, ${entry.type}, is not an MCP transport` });
      return [];
    }
    const { include, exclude, confirm } = applyPermissions(permissionsOf(dialect, file, name));
    if (include)
      entry.include = entry.include ? listOf(entry.include).filter((tool) => glob(include)(`${tool}`)) : include;
    if (exclude.length > 0) entry.exclude = [...listOf(entry.exclude), ...exclude];
    if (confirm.length > 0) confirmations.push({ server: name, tool: confirm, action: 'confirm' });
    return [[name, isHostFile ? withoutForeignKeys(entry, at, true, findings) : withoutHarmlessKeys(entry, at)]];
  });

  if (servers !== undefined) config.mcpServers = isMapping(servers) ? Object.fromEntries(adopted) : servers;
  if (confirmations.length > 0)
    config.rules = [...confirmations, ...listOf(config.rules ?? { server: '*', action: 'allow' })];
  return { ...findings, config, names: entries.map(([name]) => name), workspace };
}

/** Whether a section that both a host and Portico have is written in Portico's keys. */
function isOurs(file: Mapping, section: string): boolean {
  return !isMapping(file[section]) || keysAt([section]).some((key) => key in mappingOf(file[section]));
}

function translate(written: Mapping, dialect: Dialect, isHostFile: boolean, around: Surroundings): Mapping {
  const { env } = around;
  const rewritten = mapScalars(written, (value, [key]) => {
    if (typeof value !== 'string') return value;
    if (isHostFile && /^(timeout|tool_timeout_sec)$/.test(`${key}`) && /^\d+$/.test(value)) return Number(value);
    const takesVariables = isHostFile && (key === 'headers' || (key === 'env' && dialect.text));
    const text = takesVariables ? value.replace(BARE_VARIABLE, '$1$${$2}') : value;
    return dialect.text?.(text, env) ?? text;
  });
  const entry = adoptEntry(dialect.entry?.(mappingOf(rewritten), env) ?? mappingOf(rewritten));
  if (!isHostFile) return withHomeExpanded(entry);
  // Hosts write null for what is not set.
  for (const key of ['args', 'env', 'headers', 'cwd', 'timeout']) entry[key] ??= undefined;
  if (isMapping(entry.env))
    entry.env = Object.fromEntries(Object.entries(entry.env).filter(([, value]) => value !== null));
  return withHomeExpanded(splitCommand(entry, around));
}
