import type { Call, Notify } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { ACKNOWLEDGED, listFlagsIn } from '../../protocol/methods.ts';
import type { Upstream } from '../../upstream/upstream.ts';
import { challengeOf } from '../challenge.ts';
import { isNotConnected } from '../faults.ts';
import type { Accounts } from '../sources/oauth/accounts.ts';

/** The host may list on any replica, so it hears of a change once all of them have. */
const SETTLE_MS = 500;
/** How long a stream that the server refused stays with the gateway, before the server is asked again. */
const RETRY_MS = 10 * 60_000;

/**
 * A subscription that ends when its caller connects or disconnects. The gateway then opens it again and tells the host
 * that all it agreed to may have changed, so it agrees to every list, whatever the server does.
 */
export async function listen(call: Call, server: Upstream, accounts: Accounts): Promise<Message> {
  const wished = call.request.params?.get('notifications');
  const lists = Object.fromEntries(listFlagsIn(wished).map((flag) => [flag, true]));
  let acknowledged = false;
  const notify: Notify = (message) => {
    if (message.method !== ACKNOWLEDGED) return call.notify(message);
    acknowledged = true;
    return call.notify(message.edit((splice) => splice.merge(message.json, ['params', 'notifications'], lists)));
  };

  await call.cancellation.scope(async (cancellation) => {
    const unwatch = accounts.watch(call.caller.key, () => cancellation.cancel());
    try {
      await server.send({ ...call, cancellation, notify }).catch((error) => {
        if (!isNotConnected(error) && !challengeOf(error)) throw error;
      });
      if (acknowledged) return;
      call.notify(Message.notification(ACKNOWLEDGED, { notifications: lists }));
      await cancellation.sleep(RETRY_MS);
    } catch (error) {
      if (!cancellation.reason) throw error;
      await call.cancellation.sleep(SETTLE_MS);
    } finally {
      unwatch();
    }
  });
  return Message.result(call.request.id, { resultType: 'complete' });
}
