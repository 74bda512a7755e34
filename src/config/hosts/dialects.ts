import { isMapping, listOf, type Mapping, mappingOf, type Path, valueAt } from '../tree.ts';
import {
  claudePermissions,
  codexPermissions,
  geminiPermissions,
  opencodePermissions,
  type Permission,
  withoutPrefix,
  zedPermissions,
} from './permissions.ts';

type Env = NodeJS.Dict<string>;

/** How one host's file differs from Portico's. The spellings that any file may use are in `entry.ts`. */
export interface Dialect {
  /** Where the file keeps its servers. */
  readonly servers: Path;
  /** Tells the host from others that keep their servers in the same place. */
  matches?(entries: Mapping[], path: string): boolean;
  /** The host's sections that have the name of one of Portico's. */
  readonly ownSections?: readonly string[];
  /** Rewrites the host's variables as placeholders. */
  text?(text: string, env: Env): string;
  entry?(entry: Mapping, env: Env): Mapping;
  permissions?(file: Mapping, server: string): Permission[];
}

/** Claude Desktop, Claude Code, Cursor, Windsurf, Kiro, GitHub Copilot and most others. */
export const COMMON: Dialect = { servers: ['mcpServers'] };

/** The first that matches a file applies. */
const DIALECTS: Record<string, Dialect> = {
  'Gemini CLI': {
    servers: ['mcpServers'],
    matches: (entries, path) =>
      /(\.(gemini|qwen)[/\\]settings|gemini-extension)\.json$/.test(path) ||
      entries.some((entry) => 'httpUrl' in entry || 'trust' in entry),
    ownSections: ['admin'],
    text: (text, env) =>
      text.replace(/(?<!\$)\$(\w+)/g, (found, name) => (Object.hasOwn(env, name) ? `\${${name}}` : found)),
    entry: (entry) => withTimeoutIn('ms', entry),
  },
  'Cline, Roo Code and Kilo Code': {
    servers: ['mcpServers'],
    matches: (entries, path) =>
      /(mcp_settings|\.(roo|kilocode)[/\\]mcp)\.json$/.test(path) || entries.some((entry) => 'transportType' in entry),
    entry: (entry) => withTimeoutIn('s', entry),
  },
  common: COMMON,
  'VS Code': { servers: ['servers'] },
  'VS Code settings': { servers: ['mcp', 'servers'], matches: (entries) => entries.some(isServer) },
  'dev container': { servers: ['customizations', 'vscode', 'mcp', 'servers'] },
  Codex: { servers: ['mcp_servers'], ownSections: ['history'], entry: codexEntry, permissions: codexPermissions },
  opencode: {
    servers: ['mcp'],
    matches: (entries) => entries.length > 0,
    text: (text) => text.replace(/(?<!\$)\{((?:env|file):[^{}]+)\}/g, '$${$1}'),
    // Its `timeout` is for listing tools, and would cut calls short.
    entry: ({ command, timeout, ...entry }) =>
      Array.isArray(command) ? { ...entry, command: command[0], args: command.slice(1) } : { ...entry, command },
    permissions: opencodePermissions,
  },
  Zed: {
    servers: ['context_servers'],
    entry({ command, source, settings, ...entry }) {
      if (isMapping(command)) return { ...entry, command: command.path, args: command.args, env: command.env };
      return command === undefined && entry.url === undefined ? { ...entry, type: 'extension' } : { ...entry, command };
    },
    permissions: zedPermissions,
  },
  Amp: {
    servers: ['amp.mcpServers'],
    permissions: (file, server) =>
      listOf(file['amp.tools.disable']).flatMap((name) =>
        ['', `mcp__${server}__`].flatMap((prefix) => withoutPrefix(name, prefix, 'deny')),
      ),
  },
  // A Claude Code plugin's file has no wrapper.
  'Claude Code plugin': { servers: [], matches: (entries) => entries.length > 0 && entries.every(isServer) },
};

/** Gemini CLI's and Claude Code's files cannot always be told from others, so their lists of tools hold by default. */
export function permissionsOf({ permissions }: Dialect, file: Mapping, server: string): Permission[] {
  return permissions?.(file, server) ?? [...claudePermissions(file, server), ...geminiPermissions(file, server)];
}

export function dialectOf(file: Mapping, path: string): Dialect {
  const fits = ({ servers, matches }: Dialect) => {
    const found = valueAt(file, servers);
    return isMapping(found) && (matches?.(Object.values(found).filter(isMapping), path) ?? true);
  };
  return Object.values(DIALECTS).find(fits) ?? COMMON;
}

function isServer({ command, url }: Mapping): boolean {
  return command !== undefined || (typeof url === 'string' && !url.startsWith('redis'));
}

function withTimeoutIn(unit: string, entry: Mapping): Mapping {
  return typeof entry.timeout === 'number' ? { ...entry, timeout: `${entry.timeout}${unit}` } : entry;
}

/** Codex names variables in keys of their own, and passes arguments on as they are. */
function codexEntry(written: Mapping, env: Env): Mapping {
  const { bearer_token_env_var: bearer, env_http_headers, env_vars, tool_timeout_sec: timeout, ...rest } = written;
  const { scopes, oauth_resource: resource, tools, default_tools_approval_mode, ...entry } = rest;
  const ifSet = (pairs: [string, unknown][]) =>
    Object.fromEntries(pairs.filter(([, name]) => env[`${name}`]).map(([key, name]) => [key, `\${${name}}`]));
  const forwarded = listOf(env_vars).map((each) => `${mappingOf(each).name ?? each}`);
  const literal = (arg: unknown) => (typeof arg === 'string' ? arg.replace(/\$\{(?!callerHome\})/g, '$$${') : arg);
  return {
    ...withTimeoutIn('s', { ...entry, timeout }),
    args: Array.isArray(entry.args) ? entry.args.map(literal) : entry.args,
    env: { ...ifSet(forwarded.map((name) => [name, name])), ...mappingOf(entry.env) },
    http_headers: {
      ...mappingOf(entry.http_headers),
      ...ifSet(Object.entries(mappingOf(env_http_headers))),
      ...(bearer !== undefined && { Authorization: `Bearer \${${bearer}}` }),
    },
    oauth: (entry.oauth ?? scopes ?? resource) && !bearer ? { ...mappingOf(entry.oauth), scopes, resource } : undefined,
  };
}
