import { setImmediate } from 'node:timers/promises';
import type { Changes } from '../../catalog/invalidation.ts';
import { type Call, NOBODY, ownCall, ownRequest } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { EVERY_LIST, LISTEN, listChangesIn } from '../../protocol/methods.ts';
import type { ByteBudget } from '../../runtime/byte-budget.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import type { Server } from '../../upstream/server.ts';
import { Feed } from './upstream-stream.ts';

/** Node holds writes back until their turn ends, so a longer turn keeps more of them in memory and stalls calls. */
const LISTENERS_PER_TURN = 128;

type Listener = (message: Message) => void;

interface Hub {
  readonly feed: Feed;
  readonly listeners: Set<Listener>;
  readonly end: Cancellation;
}

/** One stream of list changes per server, shared by everyone on this replica, where the server cannot tell them apart. */
export class Hubs {
  private readonly open = new Map<Server, Hub>();
  private readonly watched = new WeakMap<Server, Set<string>>();

  constructor(
    private readonly changes: Changes,
    private readonly budget: ByteBudget,
  ) {}

  /** Listens until `leave` is cancelled. The stream closes with its last listener. */
  join(server: Server, listener: Listener, leave: Cancellation): Feed {
    const hub = this.open.get(server) ?? this.start(server);
    hub.listeners.add(listener);
    leave.on(() => {
      hub.listeners.delete(listener);
      if (hub.listeners.size > 0) return;
      this.open.delete(server);
      hub.end.cancel();
    });
    return hub.feed;
  }

  /** Keeps the stream open for the cache's sake, if `announces` finds that the server reports changes of the list. */
  watch(server: Server, list: string, announces: (call: Call) => Promise<boolean>): void {
    const watched = this.watched.get(server) ?? new Set();
    if (watched.has(list)) return;
    this.watched.set(server, watched.add(list));
    const call = ownCall(ownRequest('server/discover'), this.budget.reservation(NOBODY.key));
    announces(call)
      .then((does) => does && this.join(server, () => {}, server.retired))
      .catch(() => watched.delete(list))
      .finally(() => call.reservation.close());
  }

  private start(server: Server): Hub {
    const listeners = new Set<Listener>();
    const end = new Cancellation();
    const call = ownCall(ownRequest(LISTEN, { notifications: EVERY_LIST }), this.budget.reservation(NOBODY.key), end);
    end.on(() => call.reservation.close());
    const feed = new Feed(server, call, this.changes, (message) => fanOut(message, listeners));
    // A server announces nothing before it acknowledges, so what was listed until then may already have changed.
    feed.acknowledgement(end).then(
      (agreed) => {
        for (const notification of listChangesIn(agreed)) this.changes.suspect(server.name, notification);
      },
      () => {},
    );
    const hub = { feed, listeners, end };
    this.open.set(server, hub);
    return hub;
  }
}

async function fanOut(message: Message, listeners: ReadonlySet<Listener>): Promise<void> {
  let told = 0;
  for (const listener of listeners) {
    listener(message);
    if (++told % LISTENERS_PER_TURN === 0) await setImmediate();
  }
}
