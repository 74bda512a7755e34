import type { Json } from '../../../json/json.ts';
import { Splice } from '../../../json/splice.ts';
import type { GuardChain } from '../../../policy/guards/guard-chain.ts';
import { Fault, METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { EVENT_METHODS, EVENTS } from '../../../protocol/extensions/events.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../../pipeline/step.ts';
import { sendWithParamHeaders } from '../../pipeline/steps/param-headers.ts';
import { unknown } from '../../routing/resolve-name.ts';
import type { Extension, ExtensionParts } from '../extension.ts';
import { asEventsFault, EventSubscription, type Send } from './event-subscription.ts';
import { poll } from './poll.ts';
import { stream } from './stream.ts';

/** Events. Whichever way an event is delivered, it goes through the same `EventSubscription`. */
export const events: Extension = {
  id: EVENTS.id,
  mergeCapability: () => ({}),
  names: new Map(EVENT_METHODS.map((method) => [method, { kind: 'event', param: 'name' }])),
  reservedPrefix: 'events/',
  beforePolicy: ({ webhooks }) => [useEventsErrors(), webhooks.isOffered ? withoutHostSecret() : withoutWebhooks()],
  afterPolicy: (parts) => [deliver(parts)],
};

/** Hosts decide by the extension's own error codes whether to try again. */
function useEventsErrors(): Step {
  return {
    response({ asked, target, view }, response) {
      const hasNoEvents = target.kind === 'event' && response.errorCode === METHOD_NOT_FOUND;
      if (hasNoEvents && !view.endpoint.singleServer) throw unknown('event', asked.request.name ?? '');
      return response;
    },

    failure({ asked, target }, error) {
      if (target.kind === 'event' && error instanceof Fault) throw asEventsFault(error, asked.record);
    },
  };
}

/** Guards see a subscription's callback URL, but not the secret that signs for it. */
function withoutHostSecret(): Step {
  return {
    request(context) {
      const { call, target } = context;
      if (target.method !== EVENTS.subscribe) return;
      const request = call.request.edit((splice) => splice.remove(call.request.params?.get('delivery'), 'secret'));
      context.call = { ...call, request };
    },
  };
}

/** Without the relay there are no webhooks, since one from the server straight to the host would pass no policy. */
function withoutWebhooks(): Step {
  return {
    request({ target }) {
      if (target.method !== EVENTS.subscribe && target.method !== EVENTS.unsubscribe) return;
      const data = { feature: 'deliveryMode', value: 'webhook' };
      throw new Fault('event_unsupported', 'This gateway does not offer webhooks. Use push or poll.', { data });
    },

    response({ target }, response) {
      const list = target.method === EVENTS.list && response.result?.get('events');
      if (!list) return response;
      const offered = list.items.flatMap((type) => {
        const modes = type.get('delivery')?.items.filter(({ string }) => string !== 'webhook') ?? [];
        return modes.length > 0 ? new Splice(type).set(type, 'delivery', modes).toBytes() : [];
      });
      return response.edit((splice) => splice.replace(list, offered));
    },
  };
}

/** Sends the request with the server's own cursor, by the mode of delivery that it asks for. */
function deliver(parts: ExtensionParts): Step {
  function run(context: Context, server: Server): Promise<Message> {
    const { asked, call, target, item, guards } = context;
    const subscription = new EventSubscription(parts, call, target, asked.request.name as string, item?.definition);
    const request = subscription.openCursor(call.request);
    const send: Send = (changes) =>
      sendWithParamHeaders(parts.catalog, { item, target, call: { ...call, request, ...changes } }, server).then(
        (response) => (guards ? guardFrame(guards, response) : response),
      );
    context.guards = undefined;
    if (target.method === EVENTS.poll) return poll(subscription, send);
    if (target.method === EVENTS.stream) return stream(parts, subscription, server, send, asked.notify);
    const action = target.method === EVENTS.subscribe ? 'subscribe' : 'unsubscribe';
    return parts.webhooks[action](subscription, request, asked.request.params?.get('delivery'), send);
  }

  return {
    request: (context) =>
      context.server && context.target.kind === 'event' ? run(context, context.server) : undefined,
  };
}

/** Shows guards a response without its events, which they see one by one, and without its cursor. */
async function guardFrame(guards: GuardChain, response: Message): Promise<Message> {
  const { result } = response;
  const checked = await guards.response(
    response.edit((splice) => splice.remove(result, 'events').remove(result, 'cursor')),
  );
  const kept = { events: result?.get('events'), cursor: result?.get('cursor') };
  return result ? checked.edit((splice) => splice.merge(checked.result as Json, [], kept)) : checked;
}
