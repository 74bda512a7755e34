import { getHeapStatistics } from 'node:v8';
import { SHORT_WAIT_MS } from '../../catalog/fetching/fetch.ts';
import type { ListRetry } from '../../catalog/fetching/list-retry.ts';
import type { Bounds } from '../../config/schema/bounds.ts';
import type { Call, Caller } from '../../protocol/call.ts';
import { Fault, StreamsFull, tooManyStreams } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { META } from '../../protocol/methods.ts';
import { KeyedCounter } from '../../runtime/keyed-counter.ts';
import { MAX_TIMER_MS, waitAtMost, withTimeout } from '../../runtime/timeout.ts';
import type { SessionIndex } from '../../upstream/session-index.ts';
import type { Owners } from '../routing/resolve-name.ts';
import type { View } from '../routing/view.ts';
import type { Views } from '../routing/view-cache.ts';
import { fanOut } from './audiences.ts';
import { isListsOnly, readFilter } from './filter.ts';
import { type Agreement, Subscription, type SubscriptionParts } from './subscription.ts';

const DAY_MS = 24 * 3_600_000;
/** What an idle stream takes of the heap, with a margin. Streams may fill half of it. */
const STREAM_BYTES = 48 * 1024;
/** A stream to a server takes less than one to a host. */
const SERVER_STREAMS_PER_STREAM = 4;
/** A host may list on any replica, so it is told of a connected account once all of them know of it. */
const ACCOUNT_SETTLE_MS = 500;

interface Parts extends Omit<SubscriptionParts, 'ownStreams'> {
  readonly views: Views;
  readonly owners: Owners;
  readonly listRetry: ListRetry;
  readonly sessionIndex: SessionIndex;
  readonly bounds: Bounds;
  grantEndOf(caller: Caller): Promise<number>;
}

/** The subscriptions that hosts hold on this replica, from their acknowledgement to their graceful end. */
export class SubscriptionRegistry {
  private readonly open = new Set<Subscription>();
  private readonly byCaller = new Map<string, Set<Subscription>>();
  private readonly parts: Parts & SubscriptionParts;
  private readonly capacity: number;
  /** The streams of extensions, by caller. Each has a stream to a server too. */
  private readonly reserved = new KeyedCounter();

  constructor(parts: Parts) {
    this.parts = { ...parts, ownStreams: { count: 0 } };
    this.capacity = parts.bounds.streams ?? Math.floor(getHeapStatistics().heap_size_limit / 2 / STREAM_BYTES);
    parts.invalidation.subscribe(({ server, notification, caller, toldBy }) => {
      if (toldBy !== 'gateway') return;
      const message = Message.notification(notification);
      void fanOut(this.of(caller), (each) => each.view.server(server) && each.announce(message));
    });
    parts.listRetry.returns.subscribe((server) => {
      void fanOut(this.open, (each) => each.view.server(server) && each.announceAll());
    });
    parts.sessionIndex.opened.subscribe(({ server, caller }) => {
      for (const each of this.of(caller)) each.follow(server);
    });
  }

  async listen(call: Call, asked: View): Promise<Message> {
    const { views, owners, seals } = this.parts;
    const { id } = call.request;
    const filter = await readFilter(call, asked, owners, seals);
    // That may have waited for servers, and missed a reload.
    const view = views.ofSubscription(call);
    if (!view) throw new Fault('not_found', 'This endpoint is no longer served. Check the URL.');
    this.requireRoom(call.caller);
    await call.cancellation.scope((cancellation) =>
      this.hold(new Subscription({ ...call, cancellation }, view, filter, this.parts)),
    );
    return Message.result(id, { resultType: 'complete', _meta: { [META.subscriptionId]: id } });
  }

  /** Counts another kind of stream against the same caps, until the function that it returns is called. */
  reserve({ caller }: Call): () => void {
    this.requireRoom(caller);
    this.reserved.add(caller.key, 1);
    this.parts.ownStreams.count++;
    return () => {
      this.reserved.add(caller.key, -1);
      this.parts.ownStreams.count--;
    };
  }

  /** Brings each subscription in line with what its caller now sees. `always` announces a change even if the servers are the same. */
  review(always: boolean): void {
    for (const subscription of this.open) {
      const { call } = subscription;
      const view = this.parts.views.ofSubscription(call);
      if (!view) call.cancellation.cancel();
      if (!view || (!always && view.endpoint.signature === subscription.view.endpoint.signature)) continue;
      void Promise.allSettled(subscription.attach(view));
      subscription.announceAll();
    }
  }

  /** A caller has connected or disconnected their account at a server, which changes all that it offers them. */
  accountChanged(server: string, caller: string): void {
    this.parts.invalidation.invalidateLocal(server, undefined, caller);
    for (const subscription of this.of(caller)) {
      subscription.unfollow(server);
      setTimeout(() => subscription.follow(server), ACCOUNT_SETTLE_MS).unref();
    }
  }

  private of(caller: string | undefined): Iterable<Subscription> {
    return caller === undefined ? this.open : (this.byCaller.get(caller) ?? []);
  }

  private requireRoom({ key }: Caller): void {
    const { bounds, ownStreams } = this.parts;
    const held = (this.byCaller.get(key)?.size ?? 0) + this.reserved.of(key);
    if (held >= bounds.streamsPerCaller) throw tooManyStreams(bounds.streamsPerCaller);
    if (this.open.size + this.reserved.total + ownStreams.count / SERVER_STREAMS_PER_STREAM >= this.capacity)
      throw new StreamsFull(this.capacity);
  }

  private async hold(subscription: Subscription): Promise<void> {
    const { cancellation, caller } = subscription.call;
    const callers = this.byCaller.get(caller.key) ?? new Set();
    this.byCaller.set(caller.key, callers.add(subscription));
    this.open.add(subscription);
    this.endInTime(subscription).catch(() => {});
    try {
      subscription.acknowledge(await this.agreements(subscription));
      await new Promise((resolve) => cancellation.on(resolve));
    } finally {
      cancellation.cancel();
      subscription.detach();
      this.open.delete(subscription);
      if (callers.delete(subscription) && callers.size === 0) this.byCaller.delete(caller.key);
    }
  }

  /** On a merged endpoint, a stream to a server that is down keeps trying in the background. */
  private async agreements(subscription: Subscription): Promise<Agreement[]> {
    const { call, view, filter } = subscription;
    const { singleServer } = view.endpoint;
    const { mergedList } = this.parts.bounds;
    const own = subscription.attach(view);
    if (singleServer) {
      const all = Promise.all([...own, subscription.sharedAgreement(singleServer)]);
      return (
        await withTimeout(singleServer.name, mergedList, (bounded) => bounded.race(all), call.cancellation)
      ).flat();
    }
    const agreed = own.map((): Agreement[] => []);
    const collected = Promise.allSettled(
      own.map((each, i) => each.then((agreements) => agreed.splice(i, 1, agreements))),
    );
    await Promise.all([
      subscription.audience?.settled,
      waitAtMost(collected, isListsOnly(filter) ? SHORT_WAIT_MS : mergedList),
    ]);
    return agreed.flat();
  }

  /**
   * A subscription ends with its token. One to list changes alone carries none of a server's content, and hosts do not
   * reliably listen again, so it may last a day, within its grant. Revoking the caller or their grant ends either kind at once.
   */
  private async endInTime({ call, filter }: Subscription): Promise<void> {
    const { cancellation, caller, session } = call;
    const until = (time: number) => cancellation.sleep(Math.min(time - Date.now(), MAX_TIMER_MS));
    const dayEnd = Date.now() + DAY_MS;
    await until(caller.expiresAt);
    if (session === undefined && isListsOnly(filter)) {
      // While the store is unavailable the grant cannot be known, so the stream ends with its token.
      await until(Math.min(dayEnd, await this.parts.grantEndOf(caller).catch(() => 0)));
    }
    cancellation.cancel();
  }
}
