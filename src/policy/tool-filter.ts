import type { ServerEntry } from '../config/schema/servers.ts';
import { glob, type Matcher } from './glob.ts';

const filters = new WeakMap<ServerEntry, Matcher>();

/** Says whether an entry's `include` and `exclude` let a tool through. Absent when the entry has neither. */
export function toolFilterOf(entry: ServerEntry): Matcher | undefined {
  const { include, exclude } = entry;
  if (!include && !exclude) return undefined;
  let filter = filters.get(entry);
  if (!filter) {
    const [included, excluded] = [glob(include ?? '*'), glob(exclude ?? [])];
    filter = (tool) => included(tool) && !excluded(tool);
    filters.set(entry, filter);
  }
  return filter;
}
