import type { Catalog } from '../../catalog/catalog.ts';
import type { ListRetry } from '../../catalog/fetching/list-retry.ts';
import { hintsOf } from '../../catalog/freshness.ts';
import type { Items } from '../../catalog/items.ts';
import { type Snapshot, withCursor } from '../../catalog/snapshot.ts';
import { toBytes } from '../../json/splice.ts';
import type { Call } from '../../protocol/call.ts';
import { asShown, type Item } from '../../protocol/item.ts';
import { ListResponse } from '../../protocol/list-response.ts';
import { Message } from '../../protocol/message.ts';
import { LISTS, type ListMethod } from '../../protocol/methods.ts';
import { amend, ownResult } from '../../protocol/results.ts';
import type { Server } from '../../upstream/server.ts';
import type { Continuation, Seals } from '../pipeline/seals.ts';
import { exposeItem } from '../routing/rewrite-names.ts';
import type { View } from '../routing/view.ts';
import { freshnessOfWhole, gatherSnapshots } from './gather.ts';

const COMMA = Buffer.from(',');

/** Answers the four list methods with one page where that fits, since several hosts never ask for a second. */
export class Lists {
  private readonly exposedItems = new WeakMap<Item, Buffer>();
  private readonly lastJoined = new WeakMap<Items, { view: View; run: Buffer }>();
  /** By the first of its runs. */
  private readonly lastArray = new WeakMap<Buffer, { runs: readonly Buffer[]; array: Buffer }>();

  constructor(private readonly parts: { catalog: Catalog; listRetry: ListRetry; seals: Seals }) {}

  async answer(call: Call, view: View, method: ListMethod): Promise<Message> {
    const { singleServer } = view.endpoint;
    const cursor = call.request.params?.get('cursor');
    const cursors = cursor && cursor.kind !== 'null' ? new Map(this.parts.seals.openCursor(call, cursor)) : undefined;
    const servers = view.servers.filter((server) => cursors?.has(server.name) ?? true);
    const gathered = await gatherSnapshots(this.parts, view, servers, call, ({ name }) =>
      cursors ? withCursor(call.request, cursors.get(name) as string) : call.request,
    );

    const { parts } = gathered;
    const rest: Continuation = parts.flatMap(({ server, value }) =>
      value.next === undefined ? [] : [[server.name, value.next]],
    );
    const runs = parts.map(({ server, value }) => this.join(server, value, view));
    const { field } = LISTS[method];
    const fields = {
      [field]: [],
      nextCursor: rest.length > 0 ? this.parts.seals.sealCursor(call, rest) : undefined,
      ...hintsOf(freshnessOfWhole(gathered, view)),
    };
    const given = singleServer && parts[0]?.value.result;
    const frame = Message.result(call.request.id, given ? amend(given, fields) : ownResult(fields), 'ok');
    return new ListResponse(frame, field, this.arrayOf(runs));
  }

  /** An item under its merged name. */
  expose(server: Server, snapshot: Snapshot, item: Item): Buffer {
    const bytes =
      this.exposedItems.get(item) ?? exposeItem(server.name, item, LISTS[snapshot.method as ListMethod].key);
    this.exposedItems.set(item, bytes);
    return bytes;
  }

  /** The runs of several servers as one JSON array. The same runs give the same buffer. */
  private arrayOf(all: readonly Buffer[]): Buffer {
    const runs = all.filter((run) => run.length > 0);
    const last = runs[0] && this.lastArray.get(runs[0]);
    if (last?.runs.length === runs.length && last.runs.every((run, i) => run === runs[i])) return last.array;
    const array = toBytes(runs);
    if (runs[0]) this.lastArray.set(runs[0], { runs, array });
    return array;
  }

  /** The items that the caller sees, with commas between them. They are joined again only for a view that may differ. */
  private join(server: Server, snapshot: Snapshot, view: View): Buffer {
    const { singleServer } = view.endpoint;
    const last = this.lastJoined.get(snapshot.items);
    if (last && view.listsAs(last.view, server)) return last.run;
    const pieces: Buffer[] = [];
    for (const item of snapshot.items.values()) {
      if (view.shows(server, item))
        pieces.push(COMMA, singleServer ? asShown(item).definition.bytes : this.expose(server, snapshot, item));
    }
    const run = Buffer.concat(pieces).subarray(COMMA.length);
    this.lastJoined.set(snapshot.items, { view, run });
    return run;
  }
}
