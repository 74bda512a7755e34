import { type Call, capabilitiesOf, isFromLegacyHost, NOBODY, ownCall, ownRequest } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { EVERY_LIST, LISTEN, listChangesIn } from '../../protocol/methods.ts';
import type { ByteBudget } from '../../runtime/byte-budget.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { MAX_TIMER_MS } from '../../runtime/timeout.ts';
import type { Server } from '../../upstream/server.ts';
import { declaredBy } from '../cache.ts';
import { type Invalidation, notificationFor, outdatedBy } from './invalidation.ts';
import { UpstreamStream } from './upstream-stream.ts';

type Listener = (message: Message) => void;

interface Watch {
  readonly stream: UpstreamStream;
  readonly listeners: Set<Listener>;
  readonly end: Cancellation;
  /** Keeps the watch open for the cache's sake. */
  lease?: { readonly until: number; readonly end: Cancellation };
}

/** One stream of list changes for each server and shared audience, however many hosts listen on this replica. */
export class Watches {
  private readonly open = new Map<string, Watch>();

  constructor(
    private readonly invalidation: Invalidation,
    private readonly budget: ByteBudget,
  ) {}

  /** Listens to the watch of the call's audience until `leave` is cancelled. A watch closes with its last listener. */
  join(server: Server, call: Call, listener: Listener, leave: Cancellation): UpstreamStream {
    const key = keyOf(server, call);
    const watch = this.open.get(key) ?? this.start(server, call, key);
    watch.listeners.add(listener);
    leave.on(() => watch.listeners.delete(listener) && watch.listeners.size === 0 && watch.end.cancel());
    return watch.stream;
  }

  /** Keeps the watch open at least until a time on the clock of `performance.now()`. */
  keep(server: Server, call: Call, until: number): void {
    const key = keyOf(server, call);
    const earlier = this.open.get(key)?.lease;
    if (server.retired.reason || (earlier && earlier.until >= until)) return;
    const lease = { until, end: new Cancellation() };
    this.join(server, call, () => {}, lease.end);
    (this.open.get(key) as Watch).lease = lease;
    earlier?.end.cancel();
    const release = () => lease.end.cancel();
    lease.end.sleep(Math.min(until - performance.now(), MAX_TIMER_MS)).then(release, release);
  }

  /** Since when the server has been bound to announce changes of the method's result. `Infinity` if it is not. */
  watchedSince(server: Server, call: Call, method: string): number {
    const agreement = this.open.get(keyOf(server, call))?.stream.agreement;
    const notification = notificationFor(method);
    const covered = agreement && (!notification || listChangesIn(agreement.filter).includes(notification));
    return covered ? agreement.since : Number.POSITIVE_INFINITY;
  }

  private start(server: Server, asked: Call, key: string): Watch {
    const listeners = new Set<Listener>();
    const end = new Cancellation();
    const request = ownRequest(LISTEN, { notifications: EVERY_LIST }, Buffer.from(capabilitiesOf(asked).bytes));
    const call = {
      ...ownCall(request, this.budget.reservation(NOBODY.key), end),
      session: isFromLegacyHost(asked) ? '' : undefined,
    };
    const stream = new UpstreamStream(server, call, this.invalidation, (message) => {
      for (const listener of listeners) listener(message);
      return undefined;
    });
    // A server announces nothing before it acknowledges, so what was listed until then may already have changed.
    stream.acknowledgement(end).then(
      (filter) => this.invalidation.invalidateLocal(server.name, listChangesIn(filter).flatMap(outdatedBy)),
      () => {},
    );

    const watch: Watch = { stream, listeners, end };
    const close = () => end.cancel();
    this.open.set(key, watch);
    server.retired.on(close);
    end.on(() => {
      this.open.delete(key);
      server.retired.off(close);
      watch.lease?.end.cancel();
      call.reservation.close();
    });
    return watch;
  }
}

/** A modern server tells every subscription the same. A legacy one has a session for each set of capabilities. */
function keyOf({ id, upstream }: Server, call: Call): string {
  return `${id} ${upstream.commonSession?.(call)?.key ?? (upstream.detected.era ? isFromLegacyHost(call) : declaredBy(call))}`;
}
