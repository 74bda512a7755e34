import type { Invalidation } from '../../catalog/changes/invalidation.ts';
import { UpstreamStream } from '../../catalog/changes/upstream-stream.ts';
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
import { shapeResult } from '../shaping/result.ts';
import type { Audience, Audiences, ListListener } from './audiences.ts';
import type { Filter } from './filter.ts';
import { type GuardParts, guardNotification } from './guard-notifications.ts';

const LIST_NOTIFICATIONS: readonly string[] = Object.values(LIST_CHANGES);
const WATCHED_FIELDS = ['resourceSubscriptions', 'taskIds'] as const;

export interface SubscriptionParts extends GuardParts {
  readonly audiences: Audiences;
  readonly invalidation: Invalidation;
  /** How many streams to servers all subscriptions together have of their own. */
  readonly ownStreams: { count: number };
}

/** What one server has agreed to send. */
export interface Agreement {
  readonly server: Server;
  readonly filter: Json;
}

interface OwnStream {
  readonly stream: UpstreamStream;
  readonly end: Cancellation;
}

/**
 * One host's `subscriptions/listen`. List changes come from the watches that its audience shares. It has a stream of
 * its own only at a server that has something for this caller alone.
 */
export class Subscription implements ListListener {
  audience: Audience | undefined;
  private readonly own = new Map<Server, OwnStream>();
  /** List changes that wait for the acknowledgement, or for a slow host. Repeats say nothing new, so they collapse. */
  private readonly pending = new Map<string, Message>();
  private blocked: Promise<void> | undefined;
  private unblock = () => {};

  constructor(
    readonly call: Call,
    public view: View,
    readonly filter: Filter,
    private readonly parts: SubscriptionParts,
  ) {
    this.blockUntil(new Promise((resolve) => (this.unblock = resolve)));
  }

  /** Listens to the servers of a view, and to no others. Returns what each stream that it opens is going to agree to. */
  attach(view: View): Promise<Agreement[]>[] {
    const { audiences } = this.parts;
    const { servers } = view;
    const before = this.audience;
    const shared = this.filter.lists.length > 0 ? servers.filter(({ upstream }) => !upstream.identifiesCallers) : [];
    this.view = view;
    this.audience = audiences.join(this, this.call, shared);
    if (before && before !== this.audience) audiences.leave(this, before);
    for (const server of this.own.keys()) if (!servers.includes(server)) this.close(server);
    return servers.map((server) => this.openIfNeeded(server, false));
  }

  detach(): void {
    if (this.audience) this.parts.audiences.leave(this, this.audience);
    for (const server of this.own.keys()) this.close(server);
  }

  /** What the shared watch has agreed to, on an endpoint with one server. */
  async sharedAgreement(server: Server): Promise<Agreement[]> {
    const stream = await this.audience?.streams[0];
    return stream ? [{ server, filter: await stream.acknowledgement(this.call.cancellation) }] : [];
  }

  /** The caller now has a session or an account at the server, so their lists may differ from those they were given. */
  follow(name: string): void {
    const server = this.view.server(name);
    if (!server) return;
    this.own.get(server)?.stream.wake();
    this.openIfNeeded(server, true).catch(() => {});
  }

  unfollow(name: string): void {
    for (const server of this.own.keys()) if (server.name === name) this.close(server);
  }

  listChanged(server: Server, message: Message): void {
    if (!server.upstream.perCaller || !this.own.has(server)) this.announce(message);
  }

  private async openIfNeeded(server: Server, missed: boolean): Promise<Agreement[]> {
    const { call, filter, parts } = this;
    const { perCaller, identifiesCallers } = server.upstream;
    const fields: [string, unknown][] = filter.others.map((other) => [other.key, other]);
    for (const field of WATCHED_FIELDS) {
      const watched = filter[field].get(server.name);
      if (watched) fields.push([field, [...watched.keys()]]);
    }
    // A server that keeps a session for the host may send it requests between calls, whatever the filter says.
    const wantsSession = perCaller && (filter.lists.length > 0 || call.session !== undefined);
    if (fields.length === 0 && !(wantsSession && (identifiesCallers || (await server.hasSession(call))))) return [];
    if (call.cancellation.reason || this.own.has(server) || this.view.server(server.name) !== server) return [];

    if (perCaller) for (const flag of filter.lists) fields.push([flag, true]);
    const request = call.request.edit((splice) =>
      splice.set(call.request.params as Json, 'notifications', Object.fromEntries(fields)),
    );
    const end = new Cancellation();
    const relay = (message: Message) => this.relay(server, message);
    const stream = new UpstreamStream(
      server,
      { ...call, request, cancellation: end },
      parts.invalidation,
      relay,
      missed,
    );
    this.own.set(server, { stream, end });
    parts.ownStreams.count++;
    stream.ended.then(() => this.own.get(server)?.stream === stream && this.close(server));
    return [{ server, filter: await stream.acknowledgement(end) }];
  }

  private close(server: Server): void {
    this.own.get(server)?.end.cancel();
    this.own.delete(server);
    this.parts.ownStreams.count--;
  }

  /** A merged list also changes when its servers do, so a merged endpoint agrees to every list. */
  acknowledge(agreements: readonly Agreement[]): void {
    const { lists, others } = this.filter;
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
  announce(message: Message): undefined {
    if (!this.filter.lists.some((flag) => LIST_CHANGES[flag] === message.method)) return;
    if (this.blocked) this.pending.set(message.method, message);
    else this.blockUntil(this.call.notify(this.tag(message)));
  }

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
      const shaped = shapeResult(server.entry, this.filter.taskTools.get(sealed) as string, message, params);
      const task = shaped.params as Json;
      const expose = (splice: Splice) => merged && exposeResult(splice, server.name, task);
      return this.send(this.tag(shaped, (splice) => expose(splice.set(task, 'taskId', sealed))));
    }
    // The rest is not ours to change: a filter field that we do not know, or what a session's server says between calls.
    return this.send(message);
  }

  private asked(field: (typeof WATCHED_FIELDS)[number], server: Server, own: Json | undefined): string | undefined {
    return this.filter[field].get(server.name)?.get(own?.string ?? '');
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
    const guarded = guardNotification(message, call, this.view, this.parts);
    this.blockUntil(guarded instanceof Message ? call.notify(guarded) : guarded.then(call.notify, ignore));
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
