import type { Mapping } from '../config/tree.ts';
import type { ConfigOption } from './config-file.ts';

export interface ServeOptions extends ConfigOption {
  upstream?: string[];
  openapi?: string[];
  port?: number;
  adminPort?: number;
  name: string;
  env?: string[];
}

const SERVER_FLAGS = [
  { option: 'upstream', key: 'url', example: 'wiki=http://localhost:3000/mcp' },
  { option: 'openapi', key: 'openapi', example: 'orders=http://localhost:3000/openapi.json' },
] as const;

/** The flags of `serve`, as the config keys that they stand for. */
export function overridesOf(options: ServeOptions, [command, ...args]: string[]): Record<string, Mapping> {
  const servers = new Map<string, Mapping>();
  const add = (name: string, entry: Mapping) => {
    if (servers.has(name)) throw new Error(`Two servers are named "${name}". Rename one.`);
    servers.set(name, entry);
  };

  for (const { option, key, example } of SERVER_FLAGS) {
    for (const flag of options[option] ?? []) {
      const [name, url] = splitPair(flag);
      if (url === undefined || name.includes('://')) throw new Error(`--${option} takes NAME=URL, such as ${example}.`);
      add(name, { [key]: url });
    }
  }
  if (command !== undefined) {
    if (!process.argv.includes('--'))
      throw new Error(`"${command}" is not an option. Name a config file with --config, or put a command after --.`);
    add(options.name, { command, args, cwd: process.cwd(), env: Object.fromEntries(options.env?.map(variable) ?? []) });
  } else if (options.env) throw new Error('--env is for a stdio server. Put its command after --.');

  return {
    ...(servers.size > 0 && { mcpServers: Object.fromEntries(servers) }),
    ...(options.port !== undefined && { listen: { port: options.port } }),
    ...(options.adminPort !== undefined && { admin: { port: options.adminPort } }),
  };
}

function variable(flag: string): [string, string] {
  const [name, value = process.env[name]] = splitPair(flag);
  if (value === undefined) throw new Error(`--env ${name}: the variable is not set. Set it, or write ${name}=VALUE.`);
  return [name, value];
}

function splitPair(flag: string): [string, string | undefined] {
  const at = flag.indexOf('=');
  return at < 0 ? [flag, undefined] : [flag.slice(0, at), flag.slice(at + 1)];
}
