import { isMapping, type Mapping, mappingOf, type Path, type Problem } from './tree.ts';
import { keysAt } from './validation/outline.ts';
import { intendedKey } from './validation/schema-problems.ts';

/** Keys that mean something to a host or an editor, and nothing to a gateway. */
const HOST_KEYS = new Set(['$schema', 'globalShortcut', 'preferences', 'isUsingBuiltInNodeForMcp']);
const HOST_ENTRY_KEYS = new Set(['name', 'description', 'autoApprove', 'alwaysAllow', 'alwaysLoad']);

/** Claude Code's transports that only it can open. */
const HOST_TRANSPORTS = new Set<unknown>(['ws', 'sdk']);

/**
 * Rewrites what Claude Desktop, Claude Code and Cursor save as the same thing in our keys.
 * Hosts add keys with every release, so a JSON file with no section of ours but `mcpServers` may hold any key that
 * does not look like a slip for one of ours. Those are left out, and `notes` says so.
 */
export function adoptHostFile(file: Mapping, isJson: boolean, notes: Problem[]): Mapping {
  const isHostFile = isJson && !keysAt([]).some((key) => key !== 'mcpServers' && key in file);

  const withoutForeignKeys = (mapping: Mapping, path: Path, harmless: Set<string>): Mapping => {
    const ours = keysAt(path);
    const isForeign = (key: string) => isHostFile && !ours.includes(key) && !intendedKey(path, key);
    const keys = Object.keys(mapping).filter((key) => !harmless.has(key));
    const foreign = keys.filter(isForeign);
    if (foreign.length > 0) notes.push({ path, message: `has keys that are ignored: ${foreign.join(', ')}` });
    return Object.fromEntries(keys.filter((key) => !isForeign(key)).map((key) => [key, mapping[key]]));
  };

  const config = withoutForeignKeys(file, [], HOST_KEYS);
  if (!isMapping(config.mcpServers)) return config;
  const entries = Object.entries(config.mcpServers).flatMap(([name, entry]) => {
    const path = ['mcpServers', name];
    if (!isMapping(entry)) return [[name, entry]];
    const adopted = adoptEntry(entry);
    if (adopted.disabled === true) return [];
    if (HOST_TRANSPORTS.has(entry.type)) {
      notes.push({ path, message: `is left out: its type, ${entry.type}, is not an MCP transport` });
      return [];
    }
    return [[name, withoutForeignKeys(adopted, path, HOST_ENTRY_KEYS)]];
  });
  return { ...config, mcpServers: Object.fromEntries(entries) };
}

/** One entry, with hosts' spellings of its values turned into ours. */
export function adoptEntry(entry: Mapping): Mapping {
  const { enabled, ...adopted } = entry;
  if (enabled !== undefined) adopted.disabled ||= typeof enabled === 'boolean' ? !enabled : null;
  if (typeof entry.type === 'string' && /^streamable[-_]?http$/i.test(entry.type)) adopted.type = 'http';
  // Claude Code counts milliseconds and takes nothing under 1000. Smaller numbers come from hosts that count seconds.
  if (typeof entry.timeout === 'number') adopted.timeout = `${entry.timeout}${entry.timeout < 1000 ? 's' : 'ms'}`;
  return withSignIn(adopted);
}

/** Claude Code's `oauth` and Cursor's `auth` both name a client that was registered with the server beforehand. */
function withSignIn(entry: Mapping): Mapping {
  const { oauth, ...rest } = entry;
  const cursor = mappingOf(entry.auth);
  if ('CLIENT_ID' in cursor) {
    const { CLIENT_ID: clientId, CLIENT_SECRET: clientSecret, ...others } = cursor;
    return { ...entry, auth: { type: 'oauth', clientId, clientSecret, ...others } };
  }
  if (!isMapping(oauth) || entry.auth !== undefined) return entry;
  const scopes = typeof oauth.scopes === 'string' ? oauth.scopes.split(' ') : oauth.scopes;
  return { ...rest, auth: { type: 'oauth', clientId: oauth.clientId, scopes } };
}
