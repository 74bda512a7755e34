import { randomId } from '../../../state/keys.ts';
import type { Exchange } from '../../http/exchange.ts';
import { Draining } from '../../http/in-flight.ts';
import { SINCE } from '../era.ts';

/**
 * The official clients try to reopen a stream only twice, 1 s and 1.5 s apart unless told otherwise, and Gemini CLI
 * ignores list changes after one failed try. This wait outlasts a restart, and the spread keeps hosts from all
 * returning at once.
 */
const AFTER_OUTAGE_MS = 14_000;
const SPREAD_MS = 2000;
const AFTER_ORDINARY_END_MS = 1000;

/** Starts a GET stream with how long to wait if it breaks, and an event id by which a returning host is recognized. */
export function prepareReconnection(exchange: Exchange, version: string): void {
  const retry = AFTER_OUTAGE_MS + Math.floor(Math.random() * SPREAD_MS);
  // Some clients keep an id only from an event with data, and older ones fail on empty data.
  const data = version >= SINCE.emptyEvents ? 'data:\n' : '';
  exchange.writeFields(`retry: ${retry}\nid: stream.${randomId()}\n${data}`);
}

/** A stream that ends while the gateway stays up, as at a token's expiry, can be reopened at once. */
export function invitePromptReconnection(exchange: Exchange): void {
  if (!(exchange.cancellation.reason instanceof Draining)) exchange.writeFields(`retry: ${AFTER_ORDINARY_END_MS}\n`);
}

/** Whether the host had a stream before this one, and so may have missed notifications. */
export function isReconnection({ request }: Exchange): boolean {
  return request.headers['last-event-id'] !== undefined;
}
