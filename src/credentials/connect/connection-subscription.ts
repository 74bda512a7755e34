import type { Call, Notify } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { ACKNOWLEDGED, listFlagsIn } from '../../protocol/methods.ts';
import { NothingToWatch } from '../../upstream/faults.ts';
import type { Upstream } from '../../upstream/upstream.ts';
import { challengeOf } from '../challenge.ts';
import { isNotConnected } from '../faults.ts';

/**
 * A subscription at a server where people connect accounts. Connecting and disconnecting change every list, so it
 * agrees to all of them, whatever the server does. For a caller with no account it then ends.
 */
export async function listen(call: Call, server: Upstream, name: string): Promise<Message> {
  const lists = Object.fromEntries(listFlagsIn(call.request.params?.get('notifications')).map((flag) => [flag, true]));
  const notify: Notify = (message) => {
    if (message.method !== ACKNOWLEDGED) return call.notify(message);
    return call.notify(message.edit((splice) => splice.merge(message.json, ['params', 'notifications'], lists)));
  };
  try {
    return await server.send({ ...call, notify });
  } catch (error) {
    if (!isNotConnected(error) && !challengeOf(error)) throw error;
    if (!(error instanceof NothingToWatch)) call.notify(Message.notification(ACKNOWLEDGED, { notifications: lists }));
    throw new NothingToWatch(name);
  }
}
