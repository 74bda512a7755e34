import { Json } from '../../../json/json.ts';
import { Fault } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { INITIALIZED } from '../../../protocol/methods.ts';
import { GATEWAY_INFO, LEGACY_VERSIONS } from '../../../protocol/versions.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { waitAtMost } from '../../../runtime/timeout.ts';
import { badReply, Mismatch, unreachable } from '../../faults.ts';
import type { Session } from './session.ts';

const INITIALIZED_MS = 2000;
/** The official TypeScript client also accepts this draft of 2024-11-05. */
const ACCEPTED_VERSIONS = [...LEGACY_VERSIONS, '2024-10-07'];

/** Lifecycle, "Initialization". A session that cannot be opened is closed. */
export async function initializeSession<S extends Session>(session: S, cancellation: Cancellation): Promise<S> {
  const { name } = session.context;
  try {
    const result = await initialize(session, LEGACY_VERSIONS, cancellation);
    const version = result.get('protocolVersion')?.string ?? '';
    if (!ACCEPTED_VERSIONS.includes(version)) {
      throw badReply(name, 'speaks no protocol version that the gateway knows', { cause: version });
    }
    session.begin(result);
    // Some servers refuse this notification or never answer it, and work all the same.
    const notified = session.link.send(Message.notification(INITIALIZED))?.catch((error) => {
      if (error.kind !== 'server_bad_reply') throw error;
    });
    await cancellation.race(Promise.race([notified, waitAtMost(Promise.resolve(notified), INITIALIZED_MS)]));
    session.initializedAt = performance.now();
    return session;
  } catch (error) {
    await session.close();
    throw beforeAnyCall(Fault.from(error), name);
  }
}

/** A server should answer an unknown version with its own. Some refuse it instead, and are offered older ones. */
async function initialize(session: Session, versions: readonly string[], cancellation: Cancellation): Promise<Json> {
  const [protocolVersion, ...older] = versions;
  const capabilities = Json.read(Buffer.from(session.sessionKey.clientCapabilities));
  const params = { protocolVersion, capabilities, clientInfo: GATEWAY_INFO };
  const { result, error } = await session.request('initialize', params, cancellation);
  if (result) return result;
  const reason = error?.get('message')?.string ?? '';
  const supported = error
    ?.get('data')
    ?.get('supported')
    ?.items.map((version) => version.string);
  const untried = older.filter((version) => supported?.includes(version) ?? /version/i.test(reason));
  if (untried.length > 0) return initialize(session, untried, cancellation);
  const problem = `refused the handshake with error ${error?.get('code')?.text} (${reason.replace(/\.$/, '')})`;
  throw badReply(session.context.name, problem, { cause: error?.text });
}

function beforeAnyCall(fault: Fault, server: string): Fault {
  if (fault instanceof Mismatch) return fault;
  if (fault.kind === 'server_bad_reply') return new Mismatch(fault);
  return fault.kind === 'server_unreachable' ? unreachable(server, fault.cause ?? fault.message, true) : fault;
}
