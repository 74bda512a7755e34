import type { ServerEntry } from '../config/schema/servers.ts';
import type { Json } from '../json/json.ts';
import { OPERATION_META } from '../protocol/methods.ts';
import { glob } from './glob.ts';

type ToolFilter = (name: string, definition: Json | undefined) => boolean;

export const TAG = /^\s*tag:\s*/i;

const filters = new WeakMap<ServerEntry, ToolFilter>();

/** Says whether an entry's `include` and `exclude` let a tool through. Absent when the entry has neither. */
export function toolFilterOf(entry: ServerEntry): ToolFilter | undefined {
  const { include, exclude, openapi } = entry;
  if (!include && !exclude) return undefined;
  let filter = filters.get(entry);
  if (!filter) {
    const included = anyOf(include ?? ['*'], openapi !== undefined, String);
    const excluded = anyOf(exclude ?? [], openapi !== undefined, fold);
    filter = (name, definition) => included(name, definition) && !excluded(name, definition);
    filters.set(entry, filter);
  }
  return filter;
}

/** For a REST service, `tag:` and a glob match the tags of an operation, in any case. */
function anyOf(patterns: readonly string[], hasTags: boolean, spelling: (name: string) => string): ToolFilter {
  const forTags = hasTags ? patterns.filter((pattern) => TAG.test(pattern)) : [];
  const byName = glob(patterns.filter((pattern) => !forTags.includes(pattern)).map(spelling));
  if (forTags.length === 0) return (name) => byName(spelling(name));
  const byTag = glob(forTags.map((pattern) => fold(pattern.replace(TAG, ''))));
  return (name, definition) => {
    const tags = definition?.get('_meta')?.get(OPERATION_META)?.get('tags')?.items ?? [];
    return byName(spelling(name)) || tags.some(({ string = '' }) => byTag(fold(string)));
  };
}

/** An `exclude` that was typed as `Wipe` must not leave `wipe` open. */
function fold(name: string): string {
  return name.normalize('NFKC').trim().toLowerCase();
}
