import type { Call, HeaderFields, Notify } from '../../protocol/call.ts';
import type { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';

const MAX_UNREAD_BYTES = 1024 * 1024;

/** A promise asks the sender to pause until it resolves. */
export type Slow = ReturnType<Notify>;

/** The part of a call that a request needs on its way to the server. */
export type OutboundRequest = Pick<
  Call,
  'request' | 'caller' | 'credential' | 'cancellation' | 'reservation' | 'notify'
> &
  Partial<Pick<Call, 'record'>>;

export interface NumberedRequest {
  readonly outbound: OutboundRequest;
  /** The id that the request travels under. */
  readonly id: number;
}

/** Carries JSON-RPC messages to one process or session of a server, and back. */
export interface Link {
  /** Cancelled, with the reason, once it takes no more requests. */
  readonly ended: Cancellation;
  /** Only a request is `numbered`. Its response is what this resolves with, or else comes to the receiver later. */
  send(message: Message, numbered?: NumberedRequest): Promise<Message | undefined> | undefined;
  /** Opens the way for messages that belong to no request, where that takes a step of its own. */
  openStream?(): Promise<void>;
  close(): Promise<void>;
}

/** The side of a link that faces the gateway. */
export interface Receiver {
  /** The newest one, for what is sent between calls. */
  readonly credential: HeaderFields | undefined;
  /** `outbound` is given when the transport shows which request the message belongs to. */
  receive(message: Message, outbound?: OutboundRequest): Slow;
  /** Fails the request that an unreadable or oversized message answers, if its two `ends` tell which. */
  discard(ends: string, fault: Fault): boolean;
  fail(id: number | undefined, fault: Fault): boolean;
  failAll(fault: Fault): void;
}

export type Dial<L extends Link = Link> = (receiver: Receiver) => L;

/** On a link that callers share, one slow host must not pause the rest. Once it is far behind, it misses messages. */
export function neverPausing(notify: Notify, onMissed?: () => void): Notify {
  let unread = 0;
  return (message) => {
    if (unread > MAX_UNREAD_BYTES) return void onMissed?.();
    const slow = notify(message);
    if (slow) unread += message.bytes.length;
    slow?.then(() => (unread -= message.bytes.length));
    return undefined;
  };
}
