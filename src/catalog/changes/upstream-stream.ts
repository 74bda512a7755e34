import type { Json } from '../../json/json.ts';
import { type Call, NOBODY, type Notify } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { ACKNOWLEDGED, CANCELLED, listChangesIn, RESOURCE_UPDATED } from '../../protocol/methods.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { keepRunning } from '../../runtime/retry.ts';
import { badReply, NothingToWatch } from '../../upstream/faults.ts';
import type { Server } from '../../upstream/server.ts';
import { ServerError, successful } from '../server-error.ts';
import type { Invalidation } from './invalidation.ts';

/** After a stream that lasted this long, the next attempt need not wait. */
const STABLE_MS = 5000;
const MAX_PAUSE_MS = 5000;
/** A server that refuses the subscription is asked this many times less often than one that cannot be reached. */
const REFUSED_FACTOR = 12;

interface Waiter {
  resolve(filter: Json): void;
  reject(error: unknown): void;
}

/** One subscription at a server. It is opened again whenever it ends, until it is cancelled or has nothing to watch. */
export class UpstreamStream {
  readonly ended: Promise<void>;
  /** What the server agreed to send, and when, while the stream is open. */
  agreement: { readonly filter: Json; readonly since: number } | undefined;
  private waiters: Waiter[] = [];
  private endPause: (() => void) | undefined;
  private woken = false;
  private delivered: Promise<void> | undefined;

  constructor(
    private readonly server: Server,
    private readonly call: Call,
    private readonly invalidation: Invalidation,
    private readonly deliver: Notify,
    /** Changes may have been missed, so the next acknowledgement is followed by a notification of each. */
    private missed = false,
  ) {
    this.ended = keepRunning(() => this.open(), {
      cancellation: call.cancellation,
      firstMs: 100,
      maxMs: MAX_PAUSE_MS,
      stableMs: STABLE_MS,
      when: (error) => !(error instanceof NothingToWatch) || this.woken,
      pause: (ms, error) =>
        this.pause(error instanceof ServerError && ms > MAX_PAUSE_MS / 2 ? ms * REFUSED_FACTOR : ms),
    }).then(() => this.refuseWaiters(call.cancellation.reason));
  }

  /** What the server has agreed to send. Between attempts it starts the next at once, and fails if that does. */
  acknowledgement(leave: Cancellation): Promise<Json> {
    if (this.agreement) return Promise.resolve(this.agreement.filter);
    if (this.call.cancellation.reason) return Promise.reject(this.call.cancellation.reason);
    this.endPause?.();
    return new Promise((resolve, reject) => {
      this.waiters.push({ resolve, reject });
      // A shared stream that is never acknowledged outlasts the hosts that wait for it.
      leave.on((reason) => {
        this.waiters = this.waiters.filter((waiter) => waiter.reject !== reject);
        reject(reason);
      });
    });
  }

  /** There may be something to watch now, whatever the attempt in progress finds. */
  wake(): void {
    this.woken = true;
    this.endPause?.();
  }

  private async open(): Promise<void> {
    this.woken = false;
    try {
      successful(await this.server.send({ ...this.call, notify: this.receive }));
      throw badReply(this.server.name, 'ended a subscription that it never acknowledged');
    } catch (error) {
      this.agreement = undefined;
      this.missed = true;
      this.refuseWaiters(error);
      throw error;
    }
  }

  private refuseWaiters(error: unknown): void {
    for (const waiter of this.waiters.splice(0)) waiter.reject(error);
  }

  private async pause(ms: number): Promise<void> {
    await this.call.cancellation.scope((pause) => {
      this.endPause = () => pause.cancel();
      return pause.sleep(ms).catch(() => {});
    });
    this.endPause = undefined;
  }

  private readonly receive: Notify = (message) => {
    // A server ends its own stream with this. On a session's stream, it withdraws a request that the host was sent.
    if (message.method === CANCELLED && !this.call.session) return undefined;
    if (message.method !== ACKNOWLEDGED) return this.pass(message, true);
    const filter = message.params?.get('notifications');
    if (!filter?.isObject) return undefined;
    this.agreement = { filter, since: performance.now() };
    for (const waiter of this.waiters.splice(0)) waiter.resolve(filter);
    if (this.missed) for (const notification of possiblyMissed(filter)) this.pass(notification, false);
    this.missed = false;
    return undefined;
  };

  /**
   * Caches are outdated before the host is told of a change, and messages keep their order. Some servers announce a
   * change that concerns everyone only in the session that caused it, so a real one outdates the shared lists too.
   */
  private pass(message: Message, isReal: boolean): Promise<void> | undefined {
    const { server, call } = this;
    const caller = server.upstream.perCaller && call.caller !== NOBODY ? call.caller.key : undefined;
    const change = { server: server.name, notification: message.method, caller, shared: isReal };
    this.delivered = Promise.all([this.delivered, this.invalidation.publish({ ...change, toldBy: 'stream' })])
      .then(() => this.deliver(message))
      // A message that turns out to be unreadable must not silence those after it.
      .catch(() => {});
    return this.delivered;
  }
}

/** Nothing says what happened while the stream was down, so everything that was watched counts as changed. */
function possiblyMissed(filter: Json): Message[] {
  const uris = filter.get('resourceSubscriptions')?.items ?? [];
  return [
    ...listChangesIn(filter).map((method) => Message.notification(method)),
    ...uris.map((uri) => Message.notification(RESOURCE_UPDATED, { uri })),
  ];
}
