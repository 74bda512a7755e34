import type { Json } from '../json/json.ts';
import { Splice } from '../json/splice.ts';
import type { Call } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import { badReply } from '../upstream/faults.ts';
import type { Server } from '../upstream/server.ts';
import type { Cacheable } from './cache.ts';
import { type Freshness, freshnessOf, narrowest } from './freshness.ts';
import type { ItemPool, Items } from './items.ts';
import { successful } from './server-error.ts';

/** Past these bounds the host gets a cursor for the rest. Resources can be countless, so they get fewer pages. */
const MAX_PAGES = { tool: 1000, prompt: 1000, resource: 100 };
const MAX_BYTES = 16 * 1024 * 1024;

/** One of a server's lists, with its pages joined. */
export interface Listing extends Cacheable {
  readonly method: ListMethod;
  readonly items: Items;
  /** The first page's result with its list emptied. It carries the fields that we do not know. */
  readonly frame: Buffer;
  /** The server's cursor, when the bounds were reached before the last page. */
  readonly next: string | undefined;
  readonly fetchedAt: number;
}

export async function fetchListing(server: Server, call: Call, method: ListMethod, pool: ItemPool): Promise<Listing> {
  const { field, key, kind } = LISTS[method];
  const fetchedAt = performance.now();
  const arrays: Json[] = [];
  const freshness: Freshness[] = [];
  const cursors = new Set<string>();
  const first = successful(await server.send(call));
  let page: Message | undefined = first;
  let next: string | undefined;
  let bytes = 0;

  /**
   * Pagination, "Implementation Guidelines": an empty cursor is not the end. Many servers mean just that by it, and
   * then refuse it or start again.
   */
  const pageAt = async (cursor: string) => {
    const asking = server.send({ ...call, request: withCursor(call.request, cursor) });
    if (cursor !== '') return successful(await asking);
    const reply = await asking.catch((error) =>
      error.kind === 'server_bad_reply' ? undefined : Promise.reject(error),
    );
    const [head, firstHead] = [reply, first].map((each) => each?.result?.get(field)?.items[0]?.get(key)?.string);
    return head === undefined || head === firstHead ? undefined : reply;
  };

  while (page) {
    const array = page.result?.get(field);
    if (array?.kind !== 'array') throw badReply(server.name, `answered ${method} with no "${field}" list`);
    call.reservation.charge(page.bytes.length);
    bytes += page.bytes.length;
    arrays.push(array);
    freshness.push(freshnessOf(page.result));
    const cursor: string | undefined = page.result?.get('nextCursor')?.string;
    if (cursor === undefined || (cursor === '' && cursors.has(cursor))) break;
    if (cursors.has(cursor)) throw badReply(server.name, `pages ${method} in a circle`);
    cursors.add(cursor);
    if (arrays.length >= MAX_PAGES[kind] || bytes >= MAX_BYTES) next = cursor;
    page = next === undefined ? await pageAt(cursor) : undefined;
  }
  const items = pool.itemsOf(server, method, arrays);
  const frame = new Splice(first.result as Json).replace(arrays[0] as Json, []).toBytes();
  return { method, items, frame, next, fetchedAt, freshness: narrowest(freshness), size: items.weight + frame.length };
}

export function withCursor(request: Message, cursor: string): Message {
  return request.edit((splice) => splice.merge(request.json, ['params'], { cursor }));
}
