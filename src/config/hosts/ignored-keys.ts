import { type Mapping, type Path, type Problem, saysSomething } from '../tree.ts';
import { keysAt } from '../validation/outline.ts';
import { intendedKey } from '../validation/schema-problems.ts';
import { SERVER_LIST_KEYS } from './server-lists.ts';

/** Keys that mean nothing to a gateway, in any file. */
const HARMLESS = {
  file: ['$schema', 'globalShortcut', 'preferences', 'isUsingBuiltInNodeForMcp'],
  entry: ['name', 'description', 'autoApprove', 'alwaysAllow', 'alwaysLoad'],
};

/** The same in a host's own file, with the keys that the dialects have already read. */
const HARMLESS_FOR_HOSTS = {
  file: [
    'inputs',
    'tools',
    'excludeTools',
    'permission',
    'permissions',
    'amp.tools.disable',
    'enabledMcpjsonServers',
    ...SERVER_LIST_KEYS,
  ],
  entry: [
    ...['trust', 'dev', 'gallery', 'version', 'sandbox', 'watchPaths', 'required', 'supports_parallel_tool_calls'],
    ...['startup_timeout_sec', 'startup_timeout_ms'],
  ],
};

/** What an unknown key is called when it limits what a server may do or offer. */
const RESTRICTION = {
  file: /(allow|den[yi]|block|exclu|inclu|disabl|enabled).*(tools|servers)|(tools|servers).*(allow|den[yi]|block|exclu|disabl)/i,
  entry: /allow|den[yi]|block|exclu|inclu|disabl|restrict|permi|sandbox|read.?only|filter|polic|approval|tools$/i,
};

export interface Findings {
  readonly notes: Problem[];
  readonly restrictions: Problem[];
}

export function withoutHarmlessKeys(mapping: Mapping, path: Path): Mapping {
  const harmless = HARMLESS[path.length === 0 ? 'file' : 'entry'];
  return Object.fromEntries(
    Object.entries(mapping).filter(([key, value]) => value !== undefined && !harmless.includes(key)),
  );
}

/**
 * Hosts add keys with every release, so their files may hold keys that Portico does not know. Those are left out with
 * a note, unless they seem to restrict access. With `keepTypos`, near misses of Portico's keys stay, to be reported.
 */
export function withoutForeignKeys(mapping: Mapping, path: Path, keepTypos: boolean, findings: Findings): Mapping {
  const level = path.length === 0 ? 'file' : 'entry';
  const kept: [string, unknown][] = [];
  const ignored: string[] = [];
  for (const [key, value] of Object.entries(withoutHarmlessKeys(mapping, path))) {
    if (keysAt(path).includes(key)) kept.push([key, value]);
    else if (HARMLESS_FOR_HOSTS[level].includes(key)) continue;
    else if (keepTypos && intendedKey(path, key)) kept.push([key, value]);
    else if (RESTRICTION[level].test(key) && (saysSomething(value) || /allow|inclu|enabled.*s$/i.test(key))) {
      const message =
        'seems to restrict access in a way that Portico cannot enforce. Remove it, and choose tools with "include" or "exclude"';
      findings.restrictions.push({ path: [...path, key], message });
    } else ignored.push(key);
  }
  if (ignored.length > 0) findings.notes.push({ path, message: `has keys that are ignored: ${ignored.join(', ')}` });
  return Object.fromEntries(kept);
}
