import type { Catalog } from '../../catalog/catalog.ts';
import { type Listing, withCursor } from '../../catalog/fetch-list.ts';
import { hintsOf } from '../../catalog/freshness.ts';
import type { Items } from '../../catalog/items.ts';
import type { Latecomers } from '../../catalog/list-retry.ts';
import { Json } from '../../json/json.ts';
import { type Call, ignore } from '../../protocol/call.ts';
import type { Item } from '../../protocol/item.ts';
import { Message } from '../../protocol/message.ts';
import { LISTS, type ListMethod } from '../../protocol/methods.ts';
import { amend, ownResult } from '../../protocol/results.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Server } from '../../upstream/server.ts';
import type { Continuation, Seals } from '../pipeline/seals.ts';
import { exposeItem } from '../routing/rewrite-names.ts';
import type { View } from '../routing/view.ts';
import { freshnessOfWhole, gather } from './gather.ts';

const COMMA = Buffer.from(',');

/** Answers the four list methods with one page where that fits, since several hosts never ask for a second. */
export class Lists {
  private readonly exposedItems = new WeakMap<Item, Buffer>();
  private readonly lastJoined = new WeakMap<Items, { view: View; run: Buffer }>();

  constructor(
    private readonly catalog: Catalog,
    private readonly latecomers: Latecomers,
    private readonly seals: Seals,
    private readonly log: Log,
  ) {}

  async answer(call: Call, view: View, method: ListMethod): Promise<Message> {
    const { singleServer } = view.endpoint;
    const cursor = call.request.params?.get('cursor');
    const cursors = cursor && cursor.kind !== 'null' ? new Map(this.seals.openCursor(call, cursor)) : undefined;
    const servers = view.servers.filter((server) => cursors?.has(server.name) ?? true);
    const gathered = await gather(servers, call, this.log, (server) => {
      const request = cursors ? withCursor(call.request, cursors.get(server.name) as string) : call.request;
      if (singleServer) return this.catalog.list(server, { ...call, request }, method);
      return this.latecomers.list(server, { ...call, request, notify: ignore }, method);
    });

    const { parts } = gathered;
    const rest: Continuation = parts.flatMap(({ server, value }) =>
      value.next === undefined ? [] : [[server.name, value.next]],
    );
    const runs = parts.map(({ server, value }) => this.join(server, value, view));
    const fields = {
      [LISTS[method].field]: runs.filter((run) => run.length > 0),
      nextCursor: rest.length > 0 ? this.seals.sealCursor(call, rest) : undefined,
      ...hintsOf(freshnessOfWhole(gathered, view)),
    };
    const frame = singleServer && parts[0]?.value.frame;
    return Message.result(call.request.id, frame ? amend(Json.read(frame), fields) : ownResult(fields), 'ok');
  }

  /** An item under its merged name. */
  expose(server: Server, listing: Listing, item: Item): Buffer {
    const bytes = this.exposedItems.get(item) ?? exposeItem(server.name, item, LISTS[listing.method].key);
    this.exposedItems.set(item, bytes);
    return bytes;
  }

  /** The items that the caller sees, with commas between them. They are joined again only for a view that may differ. */
  private join(server: Server, listing: Listing, view: View): Buffer {
    const { singleServer } = view.endpoint;
    const last = this.lastJoined.get(listing.items);
    if (last && view.listsAs(last.view, server)) return last.run;
    const pieces: Buffer[] = [];
    for (const item of listing.items.values()) {
      if (view.shows(server, item))
        pieces.push(COMMA, singleServer ? item.definition.bytes : this.expose(server, listing, item));
    }
    const run = Buffer.concat(pieces).subarray(COMMA.length);
    this.lastJoined.set(listing.items, { view, run });
    return run;
  }
}
