import type { Json } from '../../../json/json.ts';
import type { Call } from '../../../protocol/call.ts';
import type { Fault } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { ACKNOWLEDGED, LIST_CHANGES, LIST_FLAGS, RESOURCE_UPDATED } from '../../../protocol/methods.ts';
import { SerialQueue } from '../../../runtime/serial-queue.ts';
import { untilCancelled } from '../../../runtime/timeout.ts';
import type { Slow } from '../../connection/link.ts';

export type Ask = (method: string, params?: object) => Promise<Message>;

/** Whether a notification is one that subscriptions carry. */
export function isChangeNotification({ method }: Message): boolean {
  return method === RESOURCE_UPDATED || LIST_FLAGS.some((flag) => LIST_CHANGES[flag] === method);
}

export function watchedUris({ request }: Call): string[] {
  const uris = request.params?.get('notifications')?.get('resourceSubscriptions')?.items ?? [];
  return uris.flatMap((uri) => uri.string ?? []);
}

/** Agrees to the lists that the server says it reports on, and to `uris`. */
export function acknowledge(call: Call, capabilities: Json | undefined, uris: string[] = []): void {
  const reports = (flag: string) => capabilities?.get(flag.replace('ListChanged', ''))?.get('listChanged')?.isTrue;
  const lists = LIST_FLAGS.filter((flag) => asksFor(call, flag) && reports(flag)).map((flag) => [flag, true]);
  const notifications = { ...Object.fromEntries(lists), resourceSubscriptions: uris.length > 0 ? uris : undefined };
  call.notify(Message.notification(ACKNOWLEDGED, { notifications }));
}

/** Serves `subscriptions/listen` from one session's notifications. */
export class Listeners {
  /** With the URIs that each watches. */
  private readonly listeners = new Map<Call, string[]>();
  /** Only these are sent notifications. One sent earlier would block the response that the acknowledgement waits for. */
  private readonly acknowledged = new Set<Call>();
  private readonly subscribed = new Set<string>();
  private readonly rounds = new SerialQueue();

  constructor(private readonly ask: Ask) {}

  /** The newest stream of a host that has a session. */
  get hostStream(): Call | undefined {
    return [...this.acknowledged].findLast(({ session }) => session !== undefined);
  }

  /** It never resolves: a subscription lasts until it is cancelled, or until `endAll`. */
  listen(asked: Call, capabilities: Json | undefined, onOpen: () => void): Promise<never> {
    return asked.cancellation.scope(async (cancellation) => {
      const call = { ...asked, cancellation };
      const uris = capabilities?.get('resources')?.get('subscribe')?.isTrue ? watchedUris(call) : [];
      this.listeners.set(call, uris);
      try {
        if (uris.length > 0) await cancellation.race(this.reconcile());
        const agreed = uris.filter((uri) => this.subscribed.has(uri));
        acknowledge(call, capabilities, agreed);
        this.acknowledged.add(call);
        onOpen();
        return await untilCancelled(cancellation);
      } finally {
        this.listeners.delete(call);
        this.acknowledged.delete(call);
        if (uris.length > 0) this.reconcile().catch(() => {});
      }
    });
  }

  deliver(notification: Message): Slow {
    const flag = LIST_FLAGS.find((each) => LIST_CHANGES[each] === notification.method);
    const updated = notification.params?.get('uri')?.string ?? '';
    const slow: Slow[] = [];
    for (const call of this.acknowledged) {
      const uris = this.listeners.get(call) ?? [];
      if (flag ? asksFor(call, flag) : uris.some((uri) => covers(uri, updated))) slow.push(call.notify(notification));
    }
    return slow.some(Boolean) ? Promise.all(slow).then(() => {}) : undefined;
  }

  endAll(reason: Fault): void {
    for (const call of this.listeners.keys()) call.cancellation.cancel(reason);
  }

  /** Brings the server's subscriptions in line with the listeners'. One round at a time, so that none overtakes. */
  private reconcile(): Promise<unknown> {
    return this.rounds.run('', async () => {
      const { subscribed } = this;
      const wanted = new Set([...this.listeners.values()].flat());
      const stale = [...subscribed].filter((uri) => !wanted.has(uri) && subscribed.delete(uri));
      await Promise.allSettled(stale.map((uri) => this.ask('resources/unsubscribe', { uri })));
      const subscribe = async (uri: string) =>
        (await this.ask('resources/subscribe', { uri })).result && subscribed.add(uri);
      await Promise.all([...wanted].filter((uri) => !subscribed.has(uri)).map(subscribe));
    });
  }
}

function asksFor({ request }: Call, flag: string): boolean {
  return request.params?.get('notifications')?.get(flag)?.isTrue ?? false;
}

/** An update may name a part of the resource that was subscribed to. */
function covers(watched: string, updated: string): boolean {
  return updated.startsWith(watched) && (watched.endsWith('/') || /^([/?#]|$)/.test(updated.slice(watched.length)));
}
