import type { ServerEntry } from '../config/schema/servers.ts';
import { glob, type Matcher } from './glob.ts';

const filters = new WeakMap<ServerEntry, Matcher>();

/** Says whether an entry's `include` and `exclude` let a tool through. Absent when the entry has neither. */
export function toolFilterOf(entry: ServerEntry): Matcher | undefined {
  const { include, exclude } = entry;
  if (!include && !exclude) return undefined;
  let filter = filters.get(entry);
  if (!filter) {
    const [included, excluded] = [glob(include ?? '*'), glob(exclude?.map(fold) ?? [])];
    filter = (tool) => included(tool) && !excluded(fold(tool));
    filters.set(entry, filter);
  }
  return filter;
}

/** An `exclude` that was typed as `Wipe` must not leave `wipe` open. */
function fold(name: string): string {
  return name.normalize('NFKC').trim().toLowerCase();
}
