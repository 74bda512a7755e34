import type { Listing } from '../../gateway/directory.ts';
import type { Json } from '../../json/json.ts';

const MAX_DESCRIPTION_LENGTH = 400;

/** The catalog keeps a definition for as long as it is unchanged, so each is decoded once. */
const searchable = new WeakMap<Json, { names: string; description: string }>();

/** What a tool or a skill says of itself. */
export function entryOf(server: string, item: Json) {
  const definition = (!item.get('inputSchema') && item.get('frontmatter')) || item;
  return {
    server,
    name: definition.get('name')?.string ?? '',
    title: definition.get('title')?.string ?? definition.get('annotations')?.get('title')?.string,
    description: definition.get('description')?.string,
  };
}

/** One page of what has every word of `search`. Part of a word is enough, since people search as they type. */
export function searchListings(listings: readonly Listing[], query: { search: string; offset: number; limit: number }) {
  const words = query.search.toLowerCase().match(/\S+/g) ?? [];
  const byName: [string, Json][] = [];
  const byDescription: [string, Json][] = [];
  const counts: Record<string, number> = {};
  for (const { server, definitions } of listings) {
    if (!definitions) continue;
    const before = byName.length + byDescription.length;
    const wanted = words.filter((word) => !server.includes(word));
    for (const definition of definitions) {
      const missing = wanted.filter((word) => !textsOf(definition).names.includes(word));
      if (missing.length === 0) byName.push([server, definition]);
      else if (missing.every((word) => textsOf(definition).description.includes(word)))
        byDescription.push([server, definition]);
    }
    counts[server] = byName.length + byDescription.length - before;
  }
  const matches = byName.concat(byDescription);
  return {
    page: matches.slice(query.offset, query.offset + query.limit).map(([server, definition]) => {
      const entry = entryOf(server, definition);
      return { definition, entry: { ...entry, description: entry.description?.slice(0, MAX_DESCRIPTION_LENGTH) } };
    }),
    total: matches.length,
    counts,
    unavailable: listings.flatMap(({ server, definitions }) => (definitions ? [] : server)),
  };
}

function textsOf(definition: Json) {
  let texts = searchable.get(definition);
  if (!texts) {
    const { name, title = '', description = '' } = entryOf('', definition);
    texts = { names: `${name} ${title}`.toLowerCase(), description: description.toLowerCase() };
    searchable.set(definition, texts);
  }
  return texts;
}
