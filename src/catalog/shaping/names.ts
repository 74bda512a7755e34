import type { ServerEntry } from '../../config/schema/servers.ts';
import type { ToolOverride } from '../../config/schema/tools.ts';
import type { Server } from '../../upstream/server.ts';

const originals = new WeakMap<object, Map<string, string>>();

/** The override for a tool, by the server's own name for it. */
export function overrideOf({ tools }: ServerEntry, own: string): ToolOverride | undefined {
  return tools && Object.hasOwn(tools, own) ? tools[own] : undefined;
}

/** The name under which hosts see a tool, before any merging. */
export function shownName(entry: ServerEntry, own: string): string {
  return overrideOf(entry, own)?.name ?? own;
}

/** The server's own name for what a host calls `shown`. A renamed tool does not answer to its original name. */
export function ownName({ entry, upstream }: Server, shown: string): string | undefined {
  const { tools } = entry;
  if (!tools || shown === upstream.connectTool?.name) return shown;
  let byShown = originals.get(tools);
  if (!byShown) {
    byShown = new Map(Object.entries(tools).map(([own, { name = own }]) => [name, own]));
    originals.set(tools, byShown);
  }
  return byShown.get(shown) ?? (Object.hasOwn(tools, shown) ? undefined : shown);
}
