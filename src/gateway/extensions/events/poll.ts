import type { Message } from '../../../protocol/message.ts';
import { badReply } from '../../../upstream/faults.ts';
import type { EventSubscription, Send } from './event-subscription.ts';

/** How many of a poll's events wait for guards at once. */
const AT_ONCE = 8;

/** Answers `events/poll`. A blocked event is left out and the cursor moves past it, or it would block every later poll. */
export async function poll(subscription: EventSubscription, send: Send): Promise<Message> {
  const response = await send({});
  const { result } = response;
  if (!result || response.outcome !== 'ok') return response;
  const list = result.get('events');
  if (list?.kind !== 'array') throw badReply(subscription.target.server, 'answered a poll with no "events" list');

  const events = list.items.filter((event) => event.isObject);
  const admitted: (Buffer | undefined)[] = [];
  for (let from = 0; from < events.length; from += AT_ONCE) {
    admitted.push(...(await Promise.all(events.slice(from, from + AT_ONCE).map((event) => subscription.admit(event)))));
  }
  return response.edit((splice) => subscription.sealCursorIn(splice.replace(list, admitted.filter(Boolean)), result));
}
