import { hash } from 'node:crypto';
import { dirname, isAbsolute } from 'node:path';
import type { Config } from './schema/config.ts';
import type { ServerEntry } from './schema/servers.ts';
import { keyThatNames } from './state-location.ts';

type Servers = readonly [name: string, entry: ServerEntry][];
type Files = ReadonlyMap<string, string>;

/**
 * Says which files have changed between two loads, of those that the running config hands to a stdio server. Any of
 * that server's callers may have made the change, and a config can run programs.
 */
export function editsByCallers(running: { config: Config; files: Files }, next: Files): string[] {
  const servers = Object.entries(running.config.mcpServers);
  return [...running.files].flatMap(([file, text]) => {
    const name = (next.get(file) ?? text) === text ? undefined : serverGiven(file, servers);
    return name ? `${file} has changed, and callers of the server "${name}" may be able to edit it.` : [];
  });
}

/**
 * Ties a REST service to the present version of its OpenAPI file, if callers could edit that: an edit can point an
 * allowed tool at any operation. A new version is then a change to the config, and is not followed by itself.
 */
export function withDocumentDigest(entry: ServerEntry, servers: Servers, read: (file: string) => string): ServerEntry {
  const { openapi: file = '' } = entry;
  if (!isAbsolute(file) || !serverGiven(file, servers)) return entry;
  try {
    return Object.assign({ documentDigest: hash('sha256', read(file)) }, entry);
  } catch {
    // The server reports a document that cannot be read.
    return Object.assign({ documentDigest: '' }, entry);
  }
}

/** A link can be replaced in its folder, wherever it leads. */
function serverGiven(file: string, servers: Servers): string | undefined {
  return servers.find(([, entry]) => keyThatNames(entry, file) ?? keyThatNames(entry, dirname(file)))?.[0];
}
