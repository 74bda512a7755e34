import type { Call, Notify } from '../../../protocol/call.ts';
import { Fault, StreamsFull } from '../../../protocol/errors.ts';
import { EVENTS } from '../../../protocol/extensions/events.ts';
import { Message } from '../../../protocol/message.ts';
import { META } from '../../../protocol/methods.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import { MAX_TIMER_MS } from '../../../runtime/timeout.ts';
import type { Server } from '../../../upstream/server.ts';
import type { ExtensionParts } from '../extension.ts';
import { asEventsFault, type EventSubscription, type Send } from './event-subscription.ts';

/**
 * Answers `events/stream`. No message is ever skipped: whatever goes wrong ends the stream, and the host resumes on any
 * replica from the last cursor that it was sent. A stream also ends with its token, its replica and its server's entry.
 */
export async function stream(
  parts: ExtensionParts,
  subscription: EventSubscription,
  server: Server,
  send: Send,
  notify: Notify,
): Promise<Message> {
  const { call } = subscription;
  const release = reserve(parts, call);
  const end = new Cancellation();
  const stop = (reason?: Fault) => end.cancel(reason);
  const expiry = setTimeout(stop, Math.min(call.caller.expiresAt - Date.now(), MAX_TIMER_MS)).unref();
  call.cancellation.on(stop);
  server.retired.on(stop);

  let hasStarted = false;
  let forwarded = Promise.resolve();
  const forward = async (message: Message) => {
    // The caller has connected or disconnected an account, so the stream may not be theirs any more.
    if (parts.invalidation.changedFor(server.name, EVENTS.list, call.caller.key) > call.record.startedAt) stop();
    const shown = end.reason ? undefined : await forHost(subscription, message);
    if (!shown || end.reason) return;
    hasStarted = true;
    await notify(shown);
  };
  const enqueue: Notify = (message) => {
    forwarded = forwarded.then(() => forward(message)).catch((error) => stop(Fault.from(error)));
    return forwarded;
  };

  try {
    return await send({ cancellation: end, notify: enqueue }).finally(() => end.race(forwarded));
  } catch (error) {
    const fault = asEventsFault(error, call.record);
    if (!hasStarted || (fault.kind !== 'cancelled' && fault.kind !== 'event_forbidden')) throw error;
    const _meta = { [META.subscriptionId]: call.request.id };
    if (fault.kind === 'event_forbidden') {
      call.record.decision = 'deny';
      notify(Message.notification(EVENTS.terminated, { error: { code: fault.code, message: fault.message }, _meta }));
    }
    return Message.result(call.request.id, { resultType: 'complete', _meta });
  } finally {
    clearTimeout(expiry);
    call.cancellation.off(stop);
    server.retired.off(stop);
    release();
  }
}

/** A full replica answers 503, after which a host tries another. The caller's own cap is the extension's error. */
function reserve(parts: ExtensionParts, call: Call): () => void {
  try {
    return parts.reserveStream(call);
  } catch (error) {
    if (error instanceof StreamsFull) throw error;
    throw new Fault('event_limit', Fault.from(error).message, { data: { limit: 'streamsPerCaller' } });
  }
}

async function forHost(subscription: EventSubscription, message: Message): Promise<Message | undefined> {
  const { method, params } = message;
  if (!params?.isObject) return undefined;
  if (method === EVENTS.active || method === EVENTS.heartbeat) {
    await subscription.authorize();
    return message.edit((splice) => subscription.sealCursorIn(splice, params));
  }
  if (method !== EVENTS.event) return subscription.guard(message);
  const event = await subscription.admit(params);
  const _meta = { [META.subscriptionId]: subscription.call.request.id };
  // In place of a blocked event, a heartbeat moves the cursor past it.
  if (!event)
    return Message.notification(EVENTS.heartbeat, { cursor: subscription.sealed(params.get('cursor')), _meta });
  const shown = Message.notification(method, event);
  // A guard may have removed what tells the host whose event it is.
  return shown.edit((splice) => splice.merge(shown.json, ['params', '_meta'], _meta));
}
