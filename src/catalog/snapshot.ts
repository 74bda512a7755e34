import { Json } from '../json/json.ts';
import { Splice } from '../json/splice.ts';
import type { Call } from '../protocol/call.ts';
import { Fault, METHOD_NOT_FOUND } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import { badReply } from '../upstream/faults.ts';
import type { Server } from '../upstream/server.ts';
import { type Freshness, freshnessOf, narrowest } from './freshness.ts';
import type { ItemPool, Items } from './items.ts';
import { ServerError, successful } from './server-error.ts';

/** Past these bounds the host gets a cursor for the rest. Resources can be countless, so they get fewer pages. */
const MAX_PAGES = { tool: 1000, prompt: 1000, resource: 100, skill: 1000, event: 1000 };
const MAX_BYTES = 16 * 1024 * 1024;

export const DISCOVER = 'server/discover';

export type CatalogMethod = ListMethod | typeof DISCOVER;

/** A server's answer to discovery, or one of its lists with the pages joined. It never changes. */
export interface Snapshot {
  readonly method: CatalogMethod;
  /** The result, which carries the fields that we do not know. For a list it is the first page's, with no items. */
  readonly result: Json;
  readonly items: Items;
  /** The server's cursor, when the bounds were reached before the last page. */
  readonly next?: string | undefined;
  /** The server's error, when it has no such list. */
  readonly absent?: Message;
  /** Why the list ends early, when the server's paging is broken. */
  readonly problem?: string | undefined;
  /** What the server promised. */
  readonly freshness: Freshness;
  /** When the request was sent and when it was answered, on the clock of `performance.now()`. */
  readonly askedAt: number;
  readonly answeredAt: number;
  /** The memory that keeping it takes, in bytes. */
  readonly size: number;
}

/** Sends `call`, which is a discovery or a list request, and those for any further pages. */
export async function fetchSnapshot(server: Server, call: Call, pool: ItemPool): Promise<Snapshot> {
  const method = call.request.method as CatalogMethod;
  const askedAt = performance.now();
  const response = await server.send(call);
  const contents =
    method === DISCOVER || response.errorCode === METHOD_NOT_FOUND
      ? withoutItems(server, method, response, pool)
      : await withPages(server, call, successful(response), pool);
  const size = contents.items.weight + contents.result.source.length;
  return { method, ...contents, askedAt, answeredAt: performance.now(), size };
}

export function withCursor(request: Message, cursor: string): Message {
  return request.edit((splice) => splice.merge(request.json, ['params'], { cursor }));
}

function withoutItems(server: Server, method: CatalogMethod, response: Message, pool: ItemPool) {
  if (method === DISCOVER) successful(response);
  const { result, json } = response;
  const contents = {
    result: result ?? json,
    items: pool.itemsOf(server, 'tools/list', []),
    freshness: freshnessOf(result),
  };
  return result ? contents : { ...contents, absent: response };
}

async function withPages(server: Server, call: Call, first: Message, pool: ItemPool) {
  const method = call.request.method as ListMethod;
  const { field, key, kind } = LISTS[method];
  const arrays: Json[] = [];
  const freshness: Freshness[] = [];
  const cursors = new Set<string>();
  const firstNames = new Set<string | undefined>();
  let next: string | undefined;
  let problem: string | undefined;
  let bytes = 0;

  for (let page = first, cursor: string | undefined; ; ) {
    const array = page.result?.get(field);
    if (array?.kind !== 'array') {
      if (page === first) throw badReply(server.name, `answered ${method} with no "${field}" list`);
      problem = `a later page has no "${field}" list`;
      break;
    }
    const firstName = array.items[0]?.get(key)?.string;
    if (firstName !== undefined && firstNames.has(firstName)) {
      problem = 'its pages repeat';
      break;
    }
    call.reservation.charge(page.bytes.length);
    bytes += page.bytes.length;
    firstNames.add(firstName);
    arrays.push(array);
    freshness.push(freshnessOf(page.result));

    cursor = page.result?.get('nextCursor')?.string;
    if (cursor === undefined) break;
    if (cursors.has(cursor)) problem = 'its nextCursor does not advance';
    else if (arrays.length >= MAX_PAGES[kind] || bytes >= MAX_BYTES) next = cursor;
    cursors.add(cursor);
    if (problem || next !== undefined) break;
    try {
      page = successful(await server.send({ ...call, request: withCursor(call.request, cursor) }));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      problem = `a later page failed: ${error.message}`;
      break;
    }
  }

  // Pagination, "Implementation Guidelines": an empty cursor is not the end. Many servers mean just that by it, and
  // then refuse it or start again, which is not worth a report.
  if (cursors.has('')) problem = undefined;
  const result = Json.read(new Splice(first.result as Json).replace(arrays[0] as Json, []).toBytes());
  return { result, items: pool.itemsOf(server, method, arrays), next, problem, freshness: narrowest(freshness) };
}

/** The server answered, but with no page. */
function isRefusal(error: unknown): error is Error {
  return error instanceof ServerError || (error instanceof Fault && error.kind === 'server_bad_reply');
}
