import type { ServerEntry } from './schema/servers.ts';

/** A symbol, so that the values follow a copy of the entry and stay out of its JSON. */
const FILLED = Symbol('values from variables and files');

/** Records which values in an entry came from variables and files. */
export function withFilledValues(entry: ServerEntry, values: readonly string[]): ServerEntry {
  return values.length > 0 ? Object.assign({ [FILLED]: values }, entry) : entry;
}

/** The strings in an entry that may be secrets: its `env`, its headers, and whatever a variable or a file supplied. */
export function secretsOf(entry: ServerEntry & { [FILLED]?: readonly string[] }): string[] {
  return [...new Set([...Object.values(entry.env), ...Object.values(entry.headers), ...(entry[FILLED] ?? [])])];
}
