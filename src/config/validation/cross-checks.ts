import { isLoopback } from '../../net/addresses.ts';
import { slugOf } from '../slug.ts';
import { formatPath, type Mapping, mappingOf, type Path, type Problem } from '../tree.ts';
import { checkHeaders, checkName, checkServer } from './server-checks.ts';
import { suggest } from './spelling.ts';

/**
 * What is wrong between keys. It reads the config as written, so that these problems are reported together with the
 * schema's. `disabled` names the servers that the file switches off.
 */
export function* crossCheck(config: Mapping, disabled: readonly string[]): Generator<Problem> {
  if (config.redis !== undefined && config.secret === undefined) {
    const message = 'needs a "secret" that all replicas share. Make one with: openssl rand -base64 32';
    yield { path: ['redis'], message };
  }
  yield* checkAddresses(config);
  yield* checkNames(config);

  const servers = mappingOf(config.mcpServers);
  for (const [name, entry] of Object.entries(servers)) yield* checkServer(mappingOf(entry), ['mcpServers', name]);

  for (const [index, guard] of itemsOf(config.guards))
    yield* checkHeaders(mappingOf(mappingOf(guard).headers), ['guards', index, 'headers']);

  const slugs = [...Object.keys(servers), ...disabled].map(slugOf);
  for (const [name, group] of Object.entries(mappingOf(config.groups))) {
    for (const [index, member] of itemsOf(mappingOf(group).servers)) {
      if (typeof member !== 'string' || slugs.includes(slugOf(member))) continue;
      const message = `is not a server in mcpServers. ${suggest(member, slugs)}`;
      yield { path: ['groups', name, 'servers', index], message };
    }
  }
}

function* checkAddresses({ publicUrl, listen, admin }: Mapping): Generator<Problem> {
  const { host = '127.0.0.1', port = 8080 } = mappingOf(listen);
  const { host: adminHost = '127.0.0.1', port: adminPort = 9090 } = mappingOf(admin);
  if (port === adminPort && port !== 0 && host === adminHost)
    yield { path: ['admin', 'port'], message: 'is also the public port. Choose another.' };

  if (publicUrl === undefined && port === 0)
    yield { path: ['listen', 'port'], message: 'can be 0 only with a "publicUrl", since tokens and metadata name it' };
  if (publicUrl === undefined && typeof host === 'string' && !isLoopback(host)) {
    const message = 'is open to other machines, so set "publicUrl" to the address that hosts will use';
    yield { path: ['listen', 'host'], message };
  }
  if (typeof publicUrl !== 'string' || !URL.canParse(publicUrl)) return;
  const url = new URL(publicUrl);
  if (url.username || url.password || /[?#]/.test(publicUrl))
    yield { path: ['publicUrl'], message: 'must have no user name, query or fragment' };
  else if (/\/mcp\/*$/.test(url.pathname))
    yield { path: ['publicUrl'], message: 'must not end in /mcp, which the gateway adds' };
}

/** Servers and groups share one space of names under `/mcp/`. */
function* checkNames(config: Mapping): Generator<Problem> {
  const taken = new Map<string, Path>();
  for (const section of ['mcpServers', 'groups']) {
    for (const name of Object.keys(mappingOf(config[section]))) {
      const [path, slug] = [[section, name], slugOf(name)];
      const rival = taken.get(slug);
      yield* checkName(name, path);
      if (rival) yield { path, message: `and ${formatPath(rival)} would both be served at /mcp/${slug}. Rename one.` };
      else if (slug) taken.set(slug, path);
    }
  }
}

function itemsOf(list: unknown): Iterable<[number, unknown]> {
  return Array.isArray(list) ? list.entries() : [];
}
