import { Json } from '../../../json/json.ts';
import { Fault } from '../../../protocol/errors.ts';
import { randomId } from '../../../state/keys.ts';
import type { Exchange } from '../../http/exchange.ts';

const ENDED = 'ended';
const EVENT_ID = /^(?:ended|call\.([\w-]+))\.[\w-]+$/;
const MAX_REQUEST_ID_LENGTH = 256;

/**
 * Gives a call's events ids, so that a host whose stream breaks reconnects and gets an error instead of waiting out its
 * own timeout. No event is ever resent. The ids need no seal, since one yields only an error for the request it names.
 */
export function inviteResumption(exchange: Exchange): void {
  const { bytes } = exchange.id as Json;
  if (bytes.length > MAX_REQUEST_ID_LENGTH) return;
  exchange.nameEvent = (last) => `${last ? ENDED : `call.${bytes.toString('base64url')}`}.${randomId()}`;
}

/** Throws unless a GET is for the session's own stream, and not for the rest of a call's. */
export function refuseResumption(exchange: Exchange): void {
  const resumed = EVENT_ID.exec(String(exchange.request.headers['last-event-id']));
  if (!resumed) return;
  // Some hosts come back even after a response, and 405 is the answer that they take quietly.
  if (resumed[1] === undefined) {
    throw new Fault('method_not_allowed', 'That stream is complete.', { headers: { allow: 'POST, OPTIONS' } });
  }
  exchange.id = Json.readStrictly(Buffer.from(resumed[1], 'base64url'), 0);
  inviteResumption(exchange);
  exchange.begin();
  const message =
    "The call's stream broke, or the gateway replica that held it stopped. Check its effect, then repeat it.";
  throw new Fault('outcome_unknown', message);
}
