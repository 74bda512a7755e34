import { type Call, ignore, type Notify, ownCall } from '../../../protocol/call.ts';
import type { Message } from '../../../protocol/message.ts';
import { META } from '../../../protocol/methods.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import type { Relay } from '../../connection/relay.ts';
import { isChangeNotification } from '../session/listeners.ts';
import type { Session } from '../session/session.ts';
import { CLOSING, COLLECT, FOLLOW, FOLLOWING, LOG_WAITS, REQUEST_WAITS, USED } from './replica-messages.ts';

const MAX_UNREPORTED_USE_MS = 10_000;

/** This replica's part in a session whose GET stream is open on another replica, the holder. */
export class StreamFollower {
  /** The kind of server messages that the holder has queued until a call can take them to the host. */
  private waiting: 'nothing' | 'logs' | 'requests' = 'nothing';
  private reportedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly session: Session,
    private readonly relay: Relay,
    private readonly holder: string,
  ) {}

  /** Resolves when the session is over, and rejects when only the holder is gone. */
  follow(term: Cancellation, onFollowing: () => void, onClosing: () => void): Promise<Message> {
    const notify: Notify = (message) => {
      if (message.method === FOLLOWING.method) return void onFollowing();
      if (message.method === CLOSING.method) return void onClosing();
      if (message.method === REQUEST_WAITS.method) this.waiting = 'requests';
      else if (message.method !== LOG_WAITS.method) return this.session.multiplexer.receive(message);
      else if (this.waiting === 'nothing') this.waiting = 'logs';
      return void this.collectForOpenCalls();
    };
    return this.forward({ ...ownCall(FOLLOW, this.session.reservation, term), notify });
  }

  forward(call: Call): Promise<Message> {
    return this.relay.send(this.holder, call);
  }

  /** The holder is involved only when it has queued something that this call can take to the host. */
  send(call: Call): Promise<Message> {
    const { session } = this;
    this.reportUse();
    if (!this.canCarry(call.request)) return session.send(call);
    session.usage.add(1);
    return this.collect().then(() => {
      session.usage.add(-1);
      return session.send(call);
    });
  }

  /** Subscriptions are served by the holder, so it is sent any change that came on a call's own stream. */
  onNotification(notification: Message): void {
    if (isChangeNotification(notification)) this.sendToHolder(notification);
  }

  collectForOpenCalls(): void {
    if (this.session.calls.some(({ isAwaited, request }) => isAwaited && this.canCarry(request))) this.collect();
  }

  private canCarry(request: Message): boolean {
    return this.waiting === 'logs' ? request.meta?.get(META.logLevel) !== undefined : this.waiting === 'requests';
  }

  private collect(): Promise<unknown> {
    this.waiting = 'nothing';
    return this.sendToHolder(COLLECT, (message) => this.session.unsolicited.route(message));
  }

  /** Otherwise the holder would take the session for idle as soon as this replica stopped. */
  private reportUse(): void {
    const now = performance.now();
    if (now - this.reportedAt < Math.min(MAX_UNREPORTED_USE_MS, this.session.sessionKey.idleMs / 4)) return;
    this.reportedAt = now;
    this.sendToHolder(USED);
  }

  /** If the holder is gone, `follow` notices. */
  private sendToHolder(message: Message, notify = ignore): Promise<unknown> {
    return this.forward({ ...ownCall(message, this.session.reservation), notify }).catch(() => {});
  }
}
