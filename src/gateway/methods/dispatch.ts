import type { Catalog } from '../../catalog/catalog.ts';
import type { ListRetry } from '../../catalog/fetching/list-retry.ts';
import { ServerError } from '../../catalog/server-error.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Call } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { isListMethod, LISTEN } from '../../protocol/methods.ts';
import type { View } from '../routing/view.ts';
import type { SubscriptionRegistry } from '../subscriptions/subscription-registry.ts';
import { discover } from './discover.ts';
import type { Lists } from './list.ts';
import { SEARCH_TOOL, type Search } from './search.ts';

export interface OwnMethodParts {
  readonly policy: Policy;
  readonly catalog: Catalog;
  readonly lists: Lists;
  readonly search: Search;
  readonly subscriptions: SubscriptionRegistry;
  readonly listRetry: ListRetry;
}

/** The calls that the gateway answers itself, from what all the endpoint's servers say. */
export class OwnMethods {
  constructor(private readonly parts: OwnMethodParts) {}

  covers({ request: { method, name } }: Call, view: View): boolean {
    if (method === 'tools/call') return view.endpoint.search && name === SEARCH_TOOL;
    return method === 'server/discover' || method === LISTEN || isListMethod(method);
  }

  answer(call: Call, view: View): Promise<Message> {
    return call.request.method === LISTEN ? this.parts.subscriptions.listen(call, view) : this.compose(call, view);
  }

  private async compose(call: Call, view: View): Promise<Message> {
    const { lists, search } = this.parts;
    const { method, id } = call.request;
    try {
      if (method === 'tools/call') return await search.find(call, view);
      if (method === 'tools/list' && view.endpoint.search) return search.list(call);
      return await (isListMethod(method) ? lists.answer(call, view, method) : discover(call, view, this.parts));
    } catch (error) {
      if (error instanceof ServerError) return error.response.withId(id);
      throw error;
    }
  }
}
