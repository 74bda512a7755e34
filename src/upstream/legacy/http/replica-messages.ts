import { Message } from '../../../protocol/message.ts';
import { LISTEN } from '../../../protocol/methods.ts';

// What replicas say to each other about a Streamable HTTP session. None of it reaches the server.

/** Lasts as long as the follower uses the session, and like any subscription it holds up no drain. */
export const FOLLOW = Message.request('follow', LISTEN);
export const FOLLOWING = Message.notification('portico/following');
export const REQUEST_WAITS = Message.notification('portico/request_waits');
export const LOG_WAITS = Message.notification('portico/log_waits');
export const COLLECT = Message.request(0, 'portico/collect');
/** The holder needs room, and will end the session unless a follower stays. */
export const CLOSING = Message.notification('portico/closing');
export const USED = Message.notification('portico/used');
