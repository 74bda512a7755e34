import { isMapping, type Mapping, mappingOf } from '../tree.ts';

/** Portico's keys in a server's entry, and hosts' names for them. */
const ALIASES = {
  url: ['httpUrl', 'serverUrl', 'uri'],
  type: ['transport', 'transportType'],
  command: ['cmd'],
  env: ['environment', 'envs'],
  headers: ['http_headers'],
  cwd: ['working_directory'],
  include: ['includeTools', 'enabledTools', 'enabled_tools', 'allowedTools', 'allowed_tools'],
  exclude: ['excludeTools', 'disabledTools', 'disabled_tools', 'blockedTools', 'blocked_tools'],
};

/** One entry, with any host's spelling of its keys and values turned into Portico's. */
export function adoptEntry(written: Mapping): Mapping {
  const { enabled, ...entry } = withAliases(written);
  if (enabled !== undefined) entry.disabled ||= typeof enabled === 'boolean' ? !enabled : null;
  if (written.httpUrl !== undefined || /^streamable[-_]?http$/i.test(`${entry.type}`)) entry.type = 'http';
  if (entry.type === 'local') entry.type = 'stdio';
  if (entry.type === 'remote') delete entry.type;
  // Claude Code counts milliseconds and takes nothing under 1000. Smaller numbers come from hosts that count seconds.
  if (typeof entry.timeout === 'number') entry.timeout = `${entry.timeout}${entry.timeout < 1000 ? 's' : 'ms'}`;
  return withSignIn(entry);
}

/** An alias that contradicts another key is left in place, to be reported. */
function withAliases(written: Mapping): Mapping {
  const entry = { ...written };
  // GitHub Copilot lists the tools to use.
  const aliases = { ...ALIASES, include: [...ALIASES.include, ...(Array.isArray(entry.tools) ? ['tools'] : [])] };
  for (const [key, names] of Object.entries(aliases)) {
    for (const name of names.filter((each) => entry[each] !== undefined)) {
      if (entry[key] === undefined || name === 'httpUrl') entry[key] = entry[name];
      else if (key === 'exclude') entry[key] = [entry[key], entry[name]].flat();
      else continue;
      delete entry[name];
    }
  }
  return entry;
}

/** Cursor's `auth` and the other hosts' `oauth` say that people sign in to the server, and with which client. */
function withSignIn(entry: Mapping): Mapping {
  const { oauth, ...rest } = entry;
  const cursor = mappingOf(entry.auth);
  if ('CLIENT_ID' in cursor) {
    const { CLIENT_ID: clientId, CLIENT_SECRET: clientSecret, ...others } = cursor;
    return { ...entry, auth: { type: 'oauth', clientId, clientSecret, ...others } };
  }
  if (oauth === false || mappingOf(oauth).enabled === false) return rest;
  if (!isMapping(oauth) || entry.auth !== undefined) return entry;
  const { clientId = oauth.client_id, clientSecret, scopes = oauth.scope, resource } = oauth;
  const list = typeof scopes === 'string' ? scopes.split(' ') : scopes;
  return { ...rest, auth: { type: 'oauth', clientId, clientSecret, scopes: list, resource } };
}
