import type { Call, Notify } from '../../../protocol/call.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { untilCancelled, waitAtMost } from '../../../runtime/timeout.ts';
import { neverPausing } from '../../connection/link.ts';
import { isChangeNotification } from '../session/listeners.ts';
import type { Session } from '../session/session.ts';
import { CLOSING, COLLECT, FOLLOW, FOLLOWING, LOG_WAITS, REQUEST_WAITS, USED } from './replica-messages.ts';

/** How long followers get to leave a session. One that stays has a call in flight. */
const DISMISSAL_MS = 500;

/** The replica that holds a session's GET stream. It forwards what arrives there to the others, its followers. */
export class StreamHolder {
  private readonly followers = new Set<Notify>();
  private onAlone: (() => void) | undefined;

  constructor(
    private readonly session: Session,
    /** Ends when this replica no longer holds the stream. */
    private readonly term: Cancellation,
    private readonly isOver: () => boolean,
  ) {}

  /** Handles a message between replicas. Returns `undefined` for anything else, which is for the server. */
  serve(call: Call): Promise<Message> | undefined {
    const { request } = call;
    const { unsolicited, listeners, usage } = this.session;
    if (request.bytes.equals(FOLLOW.bytes)) return this.lead(call);
    if (isChangeNotification(request)) listeners.deliver(request);
    else if (request.method === USED.method) usage.add(0);
    else if (request.method === COLLECT.method) for (const message of unsolicited.take()) call.notify(message);
    else return undefined;
    return Promise.resolve(request);
  }

  get isFollowed(): boolean {
    return this.followers.size > 0;
  }

  /** Asks the followers to leave the session, which those that are idle do. */
  dismiss(): Promise<void> {
    this.broadcast(CLOSING);
    return waitAtMost(new Promise<void>((resolve) => (this.onAlone = resolve)), DISMISSAL_MS);
  }

  announceQueued(message: Message): void {
    this.broadcast(noteOf(message));
  }

  /** Progress or a cancellation on the stream may concern a call that another replica has open. */
  onNotification(notification: Message): void {
    if (!isChangeNotification(notification)) this.broadcast(notification);
  }

  private broadcast(message: Message): void {
    for (const notify of this.followers) notify(message);
  }

  /** Resolves if the session is over, and rejects if only this replica's part in it is. */
  private async lead(call: Call): Promise<Message> {
    const { unsolicited, usage } = this.session;
    const notify = neverPausing(call.notify);
    this.followers.add(notify);
    usage.wanted++;
    for (const note of new Set([FOLLOWING, ...unsolicited.messages.map(noteOf)])) notify(note);
    const reason = await this.term.race(untilCancelled(call.cancellation)).catch((error) => error);
    this.followers.delete(notify);
    usage.wanted--;
    if (!this.isFollowed) this.onAlone?.();
    if (!this.isOver()) throw reason;
    return call.request;
  }
}

function noteOf(message: Message): Message {
  return message.isRequest ? REQUEST_WAITS : LOG_WAITS;
}
