import { hash } from 'node:crypto';
import type { Config } from './schema/config.ts';
import type { ServerEntry } from './schema/servers.ts';
import { slugOf } from './slug.ts';
import { keyThatNames } from './state-location.ts';
import type { Problem } from './tree.ts';
import { checkPersonal } from './validation/personal-checks.ts';

type Reader = (file: string) => string;

/** A file or folder that lets its reader pose as anyone, and what to do if a server is given it. */
export type Protected = readonly [path: string, remedy: string];

/** Why a server with a valid entry must not be served. */
export function* refusals(name: string, entry: ServerEntry, secrets: readonly Protected[]): Generator<Problem> {
  yield* checkPersonal(name, entry);
  for (const [path, remedy] of secrets) {
    const key = keyThatNames(entry, path);
    const message = `names a folder that holds ${path}, so any caller could read the gateway's secrets. Name a narrower folder, or ${remedy}`;
    if (key) yield { path: ['mcpServers', name, key], message };
  }
}

/** The config with only `servers`, and with servers and groups keyed by slug. */
export function settle(config: Config, servers: [string, ServerEntry][], read: Reader): Config {
  const mcpServers = Object.fromEntries(
    servers.map(([name, entry]) => [slugOf(name), withTlsDigest(withTitle(name, entry), read)]),
  );
  const groups = Object.entries(config.groups).map(([name, group]) => {
    const members = [...new Set(group.servers.map(slugOf))].filter((slug) => Object.hasOwn(mcpServers, slug));
    return [slugOf(name), { ...group, servers: members }] as const;
  });
  const redis = config.redis && { redis: withTlsDigest(config.redis, read) };
  return { ...config, ...redis, mcpServers, groups: Object.fromEntries(groups) };
}

/** Keeps a name that its slug would lose, for pages to show. */
function withTitle(name: string, entry: ServerEntry): ServerEntry {
  return name === slugOf(name) ? entry : { title: name, ...entry };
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
