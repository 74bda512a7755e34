import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Json } from '../json/json.ts';
import type { Item, ItemProblem } from '../protocol/item.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import { repairItem } from '../protocol/repair-item.ts';
import type { Server } from '../upstream/server.ts';
import { applyOverrides } from './shaping/tools.ts';

/** Besides its bytes, a kept item has an index and a copy under its merged name. */
const ITEM_OVERHEAD = 512;
const MAX_REMEMBERED = 10_000;

/** The sound items of a list, by name. They follow from its bytes and overrides, so what is made from them may be kept by them. */
export interface Items extends ReadonlyMap<string, Item> {
  /** Items that would make a host drop the whole list, and tools that cannot be served as their overrides say. */
  readonly withheld: readonly ItemProblem[];
  /** Overrides for a tool, an argument or a field that the list lacks. */
  readonly unusedOverrides: readonly ItemProblem[];
  /** The array of each page. */
  readonly arrays: readonly Json[];
  readonly digest: string;
  /** The memory that they hold, in bytes. */
  readonly weight: number;
}

/**
 * Most servers allow no caching, and send the same list each time. Bytes that were seen before get the same `Items`,
 * whoever they were fetched for, and so are not checked, renamed or fingerprinted again.
 */
export class ItemPool {
  /** Weakly, so that only the cache decides how much memory lists hold. */
  private readonly seen = new LRUCache<string, WeakRef<Items>>({ max: MAX_REMEMBERED });

  itemsOf(server: Server, method: ListMethod, arrays: readonly Json[]): Items {
    const length = arrays.reduce((sum, { start, end }) => sum + end - start, 0);
    const key = `${server.id} ${method} ${arrays.length} ${length}`;
    const earlier = this.seen.get(key)?.deref();
    if (earlier?.arrays.every(({ bytes }, page) => bytes.equals((arrays[page] as Json).bytes))) return earlier;
    const items = readItems(server, method, arrays);
    this.seen.set(key, new WeakRef(items));
    return items;
  }
}

function readItems(server: Server, method: ListMethod, arrays: readonly Json[]): Items {
  const { key, kind } = LISTS[method];
  const items = new Map<string, Item>();
  const withheld: ItemProblem[] = [];
  const hash = createHash('sha256');
  let bytes = 0;
  for (const array of arrays) {
    hash.update(array.bytes);
    bytes += array.source.length;
    for (const sent of array.items) {
      const name = sent.get(key)?.string ?? '';
      const definition = items.has(name) ? 'it is listed twice' : repairItem(method, sent);
      if (typeof definition === 'string') withheld.push({ name, reason: definition });
      else items.set(name, definition === sent ? { kind, name, definition } : { kind, name, definition, sent });
    }
  }
  const overrides = method === 'tools/list' && arrays.length > 0 && server.entry.tools;
  const problems = overrides ? applyOverrides(server, items) : { withheld: [], unused: [] };
  if (overrides) hash.update(JSON.stringify(overrides));
  withheld.push(...problems.withheld);
  const weight = (overrides ? 4 : 2) * bytes + items.size * ITEM_OVERHEAD;
  return Object.assign(items, {
    withheld,
    unusedOverrides: problems.unused,
    arrays,
    digest: hash.digest('base64url'),
    weight,
  });
}
