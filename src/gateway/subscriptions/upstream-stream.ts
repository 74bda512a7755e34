import type { Changes } from '../../catalog/invalidation.ts';
import { ServerError, successful } from '../../catalog/server-error.ts';
import type { Json } from '../../json/json.ts';
import type { Call, Notify } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { ACKNOWLEDGED, CANCELLED, listChangesIn, RESOURCE_UPDATED } from '../../protocol/methods.ts';
import { backoffMs } from '../../runtime/backoff.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { badReply } from '../../upstream/faults.ts';
import type { Server } from '../../upstream/server.ts';

/** A stream that lasted this long was a good one, and the next attempt need not wait. */
const STABLE_MS = 5000;
const MAX_WAIT_MS = { broken: 5000, refused: 60_000 };

interface Waiter {
  resolve(filter: Json): void;
  reject(error: unknown): void;
}

/** One subscription at a server. It is opened again whenever it ends, until its call is cancelled. */
export class Feed {
  /** What the server agreed to, while the stream is open. */
  private agreed: Json | undefined;
  private waiters: Waiter[] = [];
  private wake: (() => void) | undefined;
  private delivered: Promise<void> | undefined;
  private missed = false;

  constructor(
    private readonly server: Server,
    private readonly call: Call,
    private readonly changes: Changes,
    private readonly deliver: Notify,
  ) {
    this.run();
  }

  /** What the server has agreed to send. Between attempts it starts the next at once, and fails if that does. */
  acknowledgement(leave: Cancellation): Promise<Json> {
    if (this.agreed) return Promise.resolve(this.agreed);
    if (this.call.cancellation.reason) return Promise.reject(this.call.cancellation.reason);
    this.wake?.();
    return new Promise((resolve, reject) => {
      this.waiters.push({ resolve, reject });
      // A shared stream that is never acknowledged outlasts the hosts that wait for it.
      leave.on((reason) => {
        this.waiters = this.waiters.filter((waiter) => waiter.reject !== reject);
        reject(reason);
      });
    });
  }

  private async run(): Promise<void> {
    const { server, call } = this;
    for (let failures = 1; !call.cancellation.reason; failures++) {
      const openedAt = performance.now();
      const problem = await server
        .send({ ...call, notify: this.receive })
        .then(successful)
        .then(() => badReply(server.name, 'ended a subscription that it never acknowledged'))
        .catch((error: unknown) => error);
      if (this.agreed && performance.now() - openedAt > STABLE_MS) failures = 1;
      this.agreed = undefined;
      this.missed = true;
      for (const waiter of this.waiters.splice(0)) waiter.reject(problem);
      await this.pause(backoffMs(failures, 100, MAX_WAIT_MS[problem instanceof ServerError ? 'refused' : 'broken']));
    }
    for (const waiter of this.waiters.splice(0)) waiter.reject(call.cancellation.reason);
  }

  private async pause(ms: number): Promise<void> {
    await this.call.cancellation.scope((pause) => {
      this.wake = () => pause.cancel();
      return pause.sleep(ms).catch(() => {});
    });
    this.wake = undefined;
  }

  private readonly receive: Notify = (message) => {
    // A server ends its own stream with this. On a session's stream, it withdraws a request that the host was sent.
    if (message.method === CANCELLED && this.call.session === undefined) return undefined;
    if (message.method !== ACKNOWLEDGED) return this.pass(message);
    const agreed = message.params?.get('notifications');
    if (!agreed?.isObject) return undefined;
    this.agreed = agreed;
    for (const waiter of this.waiters.splice(0)) waiter.resolve(agreed);
    if (this.missed) for (const news of possiblyMissed(agreed)) this.pass(news);
    this.missed = false;
    return undefined;
  };

  /** Caches are outdated before the host hears of a change, and messages keep their order. */
  private pass(message: Message): Promise<void> | undefined {
    const reported = this.changes.report(this.server.name, message.method);
    this.delivered = Promise.all([this.delivered, reported])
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
