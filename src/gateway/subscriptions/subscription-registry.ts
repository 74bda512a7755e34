import type { Catalog } from '../../catalog/catalog.ts';
import { type Call, sideCall } from '../../protocol/call.ts';
import { Fault, tooManyStreams } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { META } from '../../protocol/methods.ts';
import { KeyedCounter } from '../../runtime/keyed-counter.ts';
import type { Server } from '../../upstream/server.ts';
import type { Owners } from '../routing/resolve-name.ts';
import type { View } from '../routing/view.ts';
import type { Views } from '../routing/view-cache.ts';
import { readWishes } from './filter.ts';
import { type Agreement, Subscription, type SubscriptionParts } from './subscription.ts';

const MAX_TIMER_MS = 2 ** 31 - 1;

interface Parts extends SubscriptionParts {
  readonly views: Views;
  readonly catalog: Catalog;
  readonly owners: Owners;
  readonly mostPerCaller: number;
}

/** The subscriptions that hosts hold on this replica, from their acknowledgement to their graceful end. */
export class Subscriptions {
  private readonly open = new Set<Subscription>();
  private readonly perCaller = new KeyedCounter();

  constructor(private readonly parts: Parts) {
    parts.changes.onReturn((server) => {
      for (const subscription of this.open) if (subscription.view.server(server)) subscription.announceAll();
    });
  }

  async listen(call: Call, view: View): Promise<Message> {
    const { caller, request } = call;
    const { mostPerCaller } = this.parts;
    if (this.perCaller.of(caller.key) >= mostPerCaller) throw tooManyStreams(mostPerCaller);
    this.perCaller.add(caller.key, 1);
    try {
      await call.cancellation.scope((cancellation) => this.hold({ ...call, cancellation }, view));
    } finally {
      this.perCaller.add(caller.key, -1);
    }
    return Message.result(request.id, { resultType: 'complete', _meta: { [META.subscriptionId]: request.id } });
  }

  /** Brings each subscription in line with what its caller now sees. `always` announces a change even if the servers are the same. */
  review(always: boolean): void {
    for (const subscription of this.open) {
      const { call } = subscription;
      const view = this.parts.views.ofSubscription(call);
      if (!view) call.cancellation.cancel();
      if (!view || (!always && view.endpoint.signature === subscription.view.endpoint.signature)) continue;
      subscription.view = view;
      subscription.keepOnly(view.servers);
      for (const server of view.servers) this.attach(subscription, server).catch(() => {});
      subscription.announceAll();
    }
  }

  private async hold(call: Call, asked: View): Promise<void> {
    const { views, owners, seals } = this.parts;
    const { cancellation, caller } = call;
    const wishes = await readWishes(call, asked, owners, seals);
    // That may have waited for servers, and missed a reload.
    const view = views.ofSubscription(call);
    if (!view) throw new Fault('not_found', 'This endpoint is no longer served. Check the URL.');
    const subscription = new Subscription(call, view, wishes, this.parts);
    const expiry = setTimeout(() => cancellation.cancel(), Math.min(caller.expiresAt - Date.now(), MAX_TIMER_MS));
    this.open.add(subscription);
    try {
      // On a merged endpoint, the branch at a server that is down keeps trying in the background.
      const branches = view.servers.map((server) => this.attach(subscription, server));
      const agreements = await Promise.all(
        view.endpoint.singleServer ? branches : branches.map((each) => each.catch(() => [])),
      );
      subscription.acknowledge(agreements.flat());
      await new Promise((resolve) => cancellation.on(resolve));
    } finally {
      cancellation.cancel();
      clearTimeout(expiry);
      this.open.delete(subscription);
      subscription.keepOnly([]);
    }
  }

  private attach(subscription: Subscription, server: Server): Promise<Agreement[]> {
    const { catalog } = this.parts;
    return catalog.promptly(server, subscription.call, async (call) => {
      // Whether a stream can be shared is known only once the server has been reached.
      if (!server.upstream.detected.transport)
        await catalog.reply(server, sideCall(call, 'server/discover')).catch(() => {});
      if (!subscription.view.servers.includes(server)) return [];
      return call.cancellation.race(subscription.attach(server));
    });
  }
}
