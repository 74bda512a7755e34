import { dirname } from 'node:path';
import type { Loaded } from './load.ts';
import { keyThatNames } from './state-location.ts';

/**
 * Says which files have changed between two loads, of those that the earlier config hands to a stdio server. Any of
 * that server's callers may have made the change, and a config can run programs.
 */
export function editsByCallers(running: Loaded, next: Loaded): string[] {
  const servers = Object.entries(running.config.mcpServers);
  return [...running.files].flatMap(([file, text]) => {
    if ((next.files.get(file) ?? text) === text) return [];
    // A link can be replaced in its folder, wherever it leads.
    const [name] = servers.find(([, entry]) => keyThatNames(entry, file) ?? keyThatNames(entry, dirname(file))) ?? [];
    return name ? `${file} has changed, and callers of the server "${name}" may be able to edit it.` : [];
  });
}
