import { Json } from '../../../json/json.ts';
import { Fault } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { INITIALIZED } from '../../../protocol/methods.ts';
import { GATEWAY_INFO, LEGACY_VERSIONS } from '../../../protocol/versions.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { waitAtMost } from '../../../runtime/timeout.ts';
import { badReply, Mismatch, unreachable } from '../../faults.ts';
import type { Session } from './session.ts';

const SET_LEVEL_MS = 1000;

/** Lifecycle, "Initialization". A session that cannot be opened is closed. */
export async function shakeHands<S extends Session>(session: S, cancellation: Cancellation): Promise<S> {
  const { name } = session.context;
  try {
    const capabilities = Json.read(Buffer.from(session.seat.offer));
    const params = { protocolVersion: LEGACY_VERSIONS[0], capabilities, clientInfo: GATEWAY_INFO };
    const { result, error } = await session.request('initialize', params, cancellation);
    if (!result)
      throw badReply(name, `refused the handshake with error ${error?.get('code')?.text}`, { cause: error?.text });
    const version = result.get('protocolVersion')?.string ?? '';
    if (!LEGACY_VERSIONS.includes(version)) {
      throw badReply(name, 'speaks no protocol version that the gateway knows', { cause: version });
    }
    session.begin(result);
    await cancellation.race(Promise.resolve(session.link.send(Message.notification(INITIALIZED))));
    // Each call has a level of its own, so the session asks for every line and the gateway filters.
    if (session.capabilities?.get('logging'))
      await waitAtMost(session.ask('logging/setLevel', { level: 'debug' }), SET_LEVEL_MS);
    return session;
  } catch (error) {
    await session.close();
    throw beforeAnyCall(Fault.from(error), name);
  }
}

function beforeAnyCall(fault: Fault, server: string): Fault {
  if (fault instanceof Mismatch) return fault;
  if (fault.kind === 'server_bad_reply') return new Mismatch(fault);
  return fault.kind === 'server_unreachable' ? unreachable(server, fault.cause ?? fault.message, true) : fault;
}
