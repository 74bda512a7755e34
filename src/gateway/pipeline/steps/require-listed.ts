import type { Catalog } from '../../../catalog/catalog.ts';
import type { Lookups } from '../../../catalog/fetch-budget.ts';
import type { Listing } from '../../../catalog/fetch-list.ts';
import { ServerError } from '../../../catalog/server-error.ts';
import type { Policy } from '../../../policy/policy.ts';
import { note } from '../../../policy/refusal.ts';
import type { Call } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Item } from '../../../protocol/item.ts';
import { KNOWN_REQUESTS, TASK_METHODS } from '../../../protocol/methods.ts';
import type { Server } from '../../../upstream/server.ts';
import { LIST_OF, unknown } from '../../routing/resolve-name.ts';
import type { Route } from '../../routing/router.ts';
import { isConnectTool, type View } from '../../routing/view.ts';
import { andThen, type Step } from '../step.ts';

/** A name that a list this young lacks is not worth asking the server about again. */
const JUST_LISTED_MS = 1000;
const UNLISTED = { decision: 'deny', rule: 'unlisted' };
const JUDGED_METHODS = new Set(KNOWN_REQUESTS.map(lettersOf));

/**
 * Where policy depends on what a tool or prompt is, it must be in the server's list under exactly that name. Otherwise
 * a server that forgives spelling would run `Delete` for a caller who is denied `delete`.
 */
export class Definitions {
  /** Each server's latest prompts. Only a name among them may label a metric. */
  private readonly prompts = new WeakMap<Server, ReadonlySet<string>>();

  constructor(
    catalog: Catalog,
    private readonly lookups: Lookups,
    private readonly policy: Pick<Policy, 'selectsByName'>,
  ) {
    catalog.observe((server, { method, items }) => {
      if (method === 'prompts/list') this.prompts.set(server, new Set(items.keys()));
    });
  }

  /** The item, where policy needs it. What is hidden and what is absent take the same path to the same error. */
  find(asked: Call, view: View, route: Route): Item | undefined | Promise<Item> {
    const { server, target, call } = route;
    const { kind, name, method } = target;
    const { pin, validateArguments, include, exclude } = server.entry;
    if (kind === 'prompt') asked.record.listed = this.prompts.get(server)?.has(name) ?? false;
    const vetted =
      pin ||
      validateArguments ||
      include ||
      exclude ||
      view.restricts(server) ||
      this.policy.selectsByName(server.name);
    if (!vetted || TASK_METHODS.has(method)) return undefined;
    if (kind === 'method') {
      if (JUDGED_METHODS.has(lettersOf(method))) throw new Fault('unknown_method', `Method not found: ${method}`);
      return undefined;
    }
    if (kind === 'resource') {
      if (view.shows(server, { kind, name })) return undefined;
      throw refusal(asked, view, kind);
    }
    const shownIn = (listing: Listing | undefined) => {
      const item = listing?.items.get(name);
      return view.shows(server, item ?? { kind, name }) ? item : undefined;
    };
    const known = this.lookups.known(server, call, LIST_OF[kind]);
    const warm = known instanceof Promise ? undefined : shownIn(known);
    // A stand-in is spared the rules, so it must be certain that the name has not become the server's own meanwhile.
    if (warm && !isConnectTool(server, warm)) return warm;
    return Promise.resolve(known).then(async (listing) => {
      const aged = listing && listing === known && performance.now() - listing.fetchedAt > JUST_LISTED_MS;
      view.concealed = undefined;
      const current = warm || aged ? await this.lookups.current(server, call, LIST_OF[kind]) : listing;
      const item = shownIn(current);
      if (item) return item;
      await this.inviteIfUnconnected(route);
      throw refusal(asked, view, kind);
    });
  }

  /** Until the caller connects there is nothing to judge by. Every name gets this answer, so it reveals none. */
  private async inviteIfUnconnected({ server, call }: Route): Promise<void> {
    const { connectTool } = server.upstream;
    if (!connectTool) return;
    const tools = await this.lookups.known(server, call, 'tools/list');
    if (isConnectTool(server, tools?.items.get(connectTool.name))) throw new ServerError(connectTool.invite(call));
  }
}

function refusal({ request, record }: Call, view: View, kind: Item['kind']): Fault {
  note(record, view.concealed ?? UNLISTED);
  const reference = request.params?.get('ref')?.get(kind === 'resource' ? 'uri' : 'name');
  return unknown(kind, request.name ?? reference?.string ?? '');
}

function lettersOf(method: string): string {
  return method.toLowerCase().replace(/[^a-z]/g, '');
}

export function requireListed({ definitions }: { definitions: Definitions }): Step {
  return {
    request(context) {
      const { asked, view, server, target, call } = context;
      if (!server) return;
      return andThen(definitions.find(asked, view, { server, target, call }), (item) => {
        context.item = item;
      });
    },
  };
}
