import type { Catalog } from '../catalog/catalog.ts';
import type { Items } from '../catalog/items.ts';
import { FOR_BROWSING } from '../catalog/lookup.ts';
import type { Json } from '../json/json.ts';
import type { Policy } from '../policy/policy.ts';
import { type Call, type Caller, methodTarget } from '../protocol/call.ts';
import { asShown } from '../protocol/item.ts';
import { Message } from '../protocol/message.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import { ownResult } from '../protocol/results.ts';
import type { Server } from '../upstream/server.ts';
import type { Endpoint, Endpoints } from './routing/endpoints.ts';
import { isConnectTool, type View } from './routing/view.ts';
import type { Views } from './routing/view-cache.ts';

/** One server's part of a list, as a host of that server would get it. `definitions` is absent if it did not answer. */
export interface Listing {
  readonly server: string;
  readonly definitions: readonly Json[] | undefined;
}

/**
 * What a caller may use, for the portal. It asks the same view, catalog and guards as a host's lists do, but copies no
 * definitions and counts toward no limit, so that a person can search it as they type.
 */
export class Directory {
  private readonly lastFiltered = new WeakMap<Items, { view: View; definitions: readonly Json[] }>();

  constructor(private readonly parts: { endpoints: Endpoints; views: Views; catalog: Catalog; policy: Policy }) {}

  /** The endpoints that exist for the caller, with the servers that they see on each. `/mcp` comes first. */
  endpointsOf(caller: Caller): { name: string; endpoint: Endpoint; servers: Server[] }[] {
    const { endpoints, views } = this.parts;
    return ['', ...endpoints.names()].flatMap((name) => {
      const view = views.find(caller, name);
      return view ? { name, endpoint: view.endpoint, servers: view.servers } : [];
    });
  }

  /** Answers the call's list request, server by server. It throws `not_found` unless the caller can see the endpoint. */
  list(call: Call): Promise<Listing[]> {
    const view = this.parts.views.require(call.caller, call.endpoint).forMethod(call.request.method);
    const listingOf = async (server: Server) => ({
      server: server.name,
      definitions: await this.shown(call, view as View, server).catch(() => undefined),
    });
    return Promise.all(view?.servers.map(listingOf) ?? []);
  }

  private async shown(call: Call, view: View, server: Server): Promise<readonly Json[]> {
    const { catalog, policy } = this.parts;
    const method = call.request.method as ListMethod;
    const snapshot = await catalog.offered(server, call, method, FOR_BROWSING);
    const definitions = snapshot ? this.filter(server, snapshot.items, view) : [];

    const guards = policy.guards.forAnswer(call, methodTarget(server.name, method), [server.name]);
    if (!guards) return definitions;
    const { field } = LISTS[method];
    await guards.request();
    const { result } = await guards.response(Message.result(call.request.id, ownResult({ [field]: definitions })));
    return result?.get(field)?.items ?? [];
  }

  /** The rules are asked again only for a view that may differ from the last. */
  private filter(server: Server, items: Items, view: View): readonly Json[] {
    const last = this.lastFiltered.get(items);
    if (last && view.listsAs(last.view, server)) return last.definitions;
    const definitions = [...items.values()]
      .filter((item) => view.shows(server, item) && !isConnectTool(server, item))
      .map((item) => asShown(item).definition);
    this.lastFiltered.set(items, { view, definitions });
    return definitions;
  }
}
