import type { Changes } from '../../catalog/invalidation.ts';
import type { Json } from '../../json/json.ts';
import type { Splice } from '../../json/splice.ts';
import { type Call, ignore, type Notify } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { ACKNOWLEDGED, LIST_CHANGES, META, RESOURCE_UPDATED, TASK_UPDATED } from '../../protocol/methods.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import type { Server } from '../../upstream/server.ts';
import { exposeUri } from '../routing/names.ts';
import { exposeResult } from '../routing/rewrite-names.ts';
import type { View } from '../routing/view.ts';
import type { Wishes } from './filter.ts';
import { type ScreeningParts, screenNews } from './guard-notifications.ts';
import type { Hubs } from './shared-streams.ts';
import { Feed } from './upstream-stream.ts';

const LIST_NOTIFICATIONS: readonly string[] = Object.values(LIST_CHANGES);
const WATCHED_FIELDS = ['resourceSubscriptions', 'taskIds'] as const;

export interface SubscriptionParts extends ScreeningParts {
  readonly hubs: Hubs;
  readonly changes: Changes;
}

/** What one server has agreed to send. */
export interface Agreement {
  readonly server: Server;
  readonly filter: Json;
}

/** One host's `subscriptions/listen`: a branch at each server, merged into one stream. */
export class Subscription {
  private readonly branches = new Map<Server, Cancellation>();
  /** List changes that wait for the acknowledgement, or for a slow host. Repeats say nothing new, so they collapse. */
  private readonly pending = new Map<string, Message>();
  private blocked: Promise<void> | undefined;
  private unblock = () => {};

  constructor(
    readonly call: Call,
    public view: View,
    private readonly wishes: Wishes,
    private readonly parts: SubscriptionParts,
  ) {
    this.blockUntil(new Promise((resolve) => (this.unblock = resolve)));
  }

  /** Opens the branch at a server. List changes come from the shared stream where they can. */
  async attach(server: Server): Promise<Agreement[]> {
    if (this.call.cancellation.reason || this.branches.has(server)) return [];
    const end = new Cancellation();
    this.branches.set(server, end);
    const { hubs, changes } = this.parts;
    const { lists, others } = this.wishes;
    const { perCaller } = server.upstream;
    const feeds: Feed[] = [];
    if (!perCaller && lists.length > 0) feeds.push(hubs.join(server, this.announce, end));

    const own: [string, unknown][] = perCaller ? lists.map((flag) => [flag, true]) : [];
    for (const field of WATCHED_FIELDS) {
      const watched = this.wishes[field].get(server.name);
      if (watched) own.push([field, [...watched.keys()]]);
    }
    for (const other of others) own.push([other.key, other]);
    // A server that keeps a session for the host may speak between calls, whatever was wished for.
    if (own.length > 0 || (perCaller && this.call.session !== undefined)) {
      const { request } = this.call;
      const narrowed = request.edit((splice) =>
        splice.set(request.params as Json, 'notifications', Object.fromEntries(own)),
      );
      const call = { ...this.call, request: narrowed, cancellation: end };
      feeds.push(new Feed(server, call, changes, (message) => this.relay(server, message)));
    }
    return Promise.all(feeds.map(async (feed) => ({ server, filter: await feed.acknowledgement(end) })));
  }

  /** Closes every branch but those at the servers given. */
  keepOnly(servers: readonly Server[]): void {
    for (const [server, end] of this.branches) {
      if (servers.includes(server)) continue;
      this.branches.delete(server);
      end.cancel();
    }
  }

  /** A merged list also changes when its servers do, so a merged endpoint agrees to every list. */
  acknowledge(agreements: readonly Agreement[]): void {
    const { lists, others } = this.wishes;
    const agreedTo = (key: string) => agreements.find(({ filter }) => filter.get(key))?.filter.get(key);
    const notifications: Record<string, unknown> = Object.fromEntries(others.map(({ key }) => [key, agreedTo(key)]));
    for (const flag of lists)
      if (!this.view.endpoint.singleServer || agreedTo(flag)?.isTrue) notifications[flag] = true;
    for (const field of WATCHED_FIELDS) {
      const asked = agreements.flatMap(({ server, filter }) =>
        (filter.get(field)?.items ?? []).flatMap((own) => this.asked(field, server, own) ?? []),
      );
      if (asked.length > 0) notifications[field] = asked;
    }
    this.call.notify(this.tag(Message.notification(ACKNOWLEDGED, { notifications })));
    this.unblock();
  }

  announceAll(): void {
    for (const method of LIST_NOTIFICATIONS) this.announce(Message.notification(method));
  }

  /** A list change carries none of a server's content, so no guard sees it. */
  private readonly announce = (message: Message): undefined => {
    if (!this.wishes.lists.some((flag) => LIST_CHANGES[flag] === message.method)) return;
    if (this.blocked) this.pending.set(message.method, message);
    else this.blockUntil(this.call.notify(this.tag(message)));
  };

  private relay(server: Server, message: Message): ReturnType<Notify> {
    const { method, params } = message;
    if (LIST_NOTIFICATIONS.includes(method)) return this.announce(message);
    if (this.blocked) return this.blocked.then(() => this.relay(server, message));
    const merged = !this.view.endpoint.singleServer;
    if (method === RESOURCE_UPDATED) {
      const uri = params?.get('uri');
      if (uri?.string === undefined || !this.view.watches(server, { kind: 'resource', name: uri.string }))
        return undefined;
      const exposed = this.asked('resourceSubscriptions', server, uri) ?? exposeUri(server.name, uri.string);
      return this.send(this.tag(message, (splice) => merged && splice.replace(uri, exposed)));
    }
    if (method === TASK_UPDATED) {
      const sealed = this.asked('taskIds', server, params?.get('taskId'));
      if (!params || !sealed) return undefined;
      const expose = (splice: Splice) => merged && exposeResult(splice, server.name, params);
      return this.send(this.tag(message, (splice) => expose(splice.set(params, 'taskId', sealed))));
    }
    // The rest is not ours to change: a filter field that we do not know, or what a session's server says between calls.
    return this.send(message);
  }

  private asked(field: (typeof WATCHED_FIELDS)[number], server: Server, own: Json | undefined): string | undefined {
    return this.wishes[field].get(server.name)?.get(own?.string ?? '');
  }

  private tag(message: Message, change?: (splice: Splice) => unknown): Message {
    return message.edit((splice) => {
      change?.(splice);
      splice.merge(message.json, ['params', '_meta'], { [META.subscriptionId]: this.call.request.id });
    });
  }

  /** What a guard refuses is dropped. */
  private send(message: Message): ReturnType<Notify> {
    const { call } = this;
    const screened = screenNews(message, call, this.view, this.parts);
    this.blockUntil(screened instanceof Message ? call.notify(screened) : screened.then(call.notify, ignore));
    return this.blocked;
  }

  /** Nothing more is sent meanwhile, which also keeps messages in order. */
  private blockUntil(ready: Promise<void> | undefined): void {
    this.blocked = ready?.then(() => {
      this.blocked = undefined;
      const waiting = [...this.pending.values()];
      this.pending.clear();
      for (const message of waiting) this.announce(message);
    });
  }
}
