import type { Json } from '../../../json/json.ts';
import { Splice } from '../../../json/splice.ts';
import { Fault, METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { EVENT_METHODS, EVENTS } from '../../../protocol/extensions/events.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../../pipeline/step.ts';
import { sendWithParamHeaders } from '../../pipeline/steps/param-headers.ts';
import { unknown } from '../../routing/resolve-name.ts';
import type { Extension, ExtensionParts } from '../extension.ts';
import { asEventsFault, EventSubscription } from './event-subscription.ts';
import { poll } from './poll.ts';
import { stream } from './stream.ts';

/** Events. Whichever way an event is delivered, it goes through the same `EventSubscription`. */
export const events: Extension = {
  id: EVENTS.id,
  mergeCapability: () => ({}),
  names: new Map(EVENT_METHODS.map((method) => [method, { kind: 'event', param: 'name' }])),
  reservedPrefix: 'events/',
  beforePolicy: () => [useEventsErrors(), withoutWebhooks()],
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

    failure({ target }, error) {
      if (target.kind === 'event' && error instanceof Fault) throw asEventsFault(error);
    },
  };
}

/** A webhook that went from the server straight to the host would pass no policy. */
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
        const modes = (type.get('delivery') as Json).items.filter(({ string }) => string !== 'webhook');
        return modes.length > 0 ? new Splice(type).set(type, 'delivery', modes).toBytes() : [];
      });
      return response.edit((splice) => splice.replace(list, offered));
    },
  };
}

/** Sends the request with the server's own cursor, and takes each event that comes back past policy. */
function deliver(parts: ExtensionParts): Step {
  async function run(context: Context, server: Server): Promise<Message> {
    const { asked, call, target, item, guards } = context;
    const subscription = new EventSubscription(
      parts,
      server,
      call,
      target,
      asked.request.name as string,
      item?.definition,
    );
    const request = subscription.openCursor(call.request);
    const send = (changes: Partial<Context['call']>) =>
      sendWithParamHeaders(parts.catalog, { item, target, call: { ...call, request, ...changes } }, server);
    const response = await (target.method === EVENTS.poll
      ? poll(subscription, send)
      : stream(subscription, send, asked.notify));
    // Guards have seen each event, and what is left of a result is cursors and flags.
    context.guards = response.result ? undefined : guards;
    return response;
  }

  return {
    request: (context) =>
      context.server && context.target.kind === 'event' ? run(context, context.server) : undefined,
  };
}
