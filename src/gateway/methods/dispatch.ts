import type { Catalog } from '../../catalog/catalog.ts';
import { ServerError } from '../../catalog/server-error.ts';
import type { Policy } from '../../policy/policy.ts';
import { refuse } from '../../policy/refusal.ts';
import { type Call, ignore, methodTarget } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { isListMethod, LISTEN } from '../../protocol/methods.ts';
import type { Log } from '../../telemetry/log.ts';
import type { View } from '../routing/view.ts';
import type { Subscriptions } from '../subscriptions/subscription-registry.ts';
import { discover } from './discover.ts';
import type { Lists } from './list.ts';
import { SEARCH_TOOL, type Search } from './search.ts';

export interface AnswerParts {
  readonly policy: Policy;
  readonly catalog: Catalog;
  readonly lists: Lists;
  readonly search: Search;
  readonly subscriptions: Subscriptions;
  readonly log: Log;
}

/** The calls that the gateway answers itself, from what all the endpoint's servers say. */
export class Answers {
  constructor(private readonly parts: AnswerParts) {}

  covers({ request: { method, name } }: Call, view: View): boolean {
    if (method === 'tools/call') return view.endpoint.search && name === SEARCH_TOOL;
    return method === 'server/discover' || method === LISTEN || isListMethod(method);
  }

  async answer(call: Call, whole: View): Promise<Message> {
    const { policy, subscriptions } = this.parts;
    const { record, request } = call;
    // To rules and guards, a search is a list.
    const method = request.method === 'tools/call' ? 'tools/list' : request.method;
    const target = methodTarget(record.server ?? '', method);
    const view = whole.forMethod(method);
    if (!view) {
      const ruling = { decision: 'deny', rule: whole.concealed?.rule };
      throw refuse(record, ruling, `The gateway's rules do not allow ${method} here.`);
    }
    const release = await policy.limits.admit(call, target);
    if (method === LISTEN) {
      // A subscription is not work in progress, so it holds no slot.
      release?.();
      return subscriptions.listen(call, view);
    }
    try {
      const screen = policy.guards.forAnswer(call, target, [...view.endpoint.servers.keys()]);
      if (!screen) return await this.compose(call, view);
      await screen.request();
      return await screen.response(await this.compose({ ...call, notify: ignore }, view));
    } finally {
      release?.();
    }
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
