import { Json } from '../../../json/json.ts';
import { type Call, type HeaderFields, ownCall } from '../../../protocol/call.ts';
import { Fault, METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { isInputRequest, lacking } from '../../../protocol/input-requests.ts';
import { Message } from '../../../protocol/message.ts';
import {
  CANCELLED,
  INTERACTIVE_METHODS,
  LIST_CHANGES,
  LISTEN,
  LOG,
  META,
  PROGRESS,
  ROOTS_CHANGED,
  SESSION_ENDED,
  TASK_UPDATED,
} from '../../../protocol/methods.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { SlotSet } from '../../../runtime/slot-set.ts';
import { OWN_REQUEST_MS, waitAtMost, withTimeout } from '../../../runtime/timeout.ts';
import { type Dial, type Link, neverPausing, type OutboundRequest, type Slow } from '../../connection/link.ts';
import { Multiplexer } from '../../connection/multiplexer.ts';
import { type PooledConnection, Usage } from '../../connection/pool.ts';
import { repairResponse } from '../../repair-response.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { OpenCall } from '../calls/open-call.ts';
import type { ParkedCalls } from '../calls/parked-calls.ts';
import { offersTasks, TaskTools } from '../calls/task-tools.ts';
import { discoveryOf, lower } from '../translation.ts';
import { type Ask, isChangeNotification, Listeners, watchedUris } from './listeners.ts';
import { Liveness } from './liveness.ts';
import type { SessionKey } from './session-key.ts';
import { UnsolicitedMessages } from './unsolicited-messages.ts';

const SET_LEVEL_MS = 1000;

/** One session with a legacy server, over any transport. It takes modern calls and returns modern responses. */
export class Session<L extends Link = Link> implements PooledConnection {
  readonly usage = new Usage();
  readonly multiplexer: Multiplexer<L>;
  readonly listeners: Listeners;
  readonly unsolicited: UnsolicitedMessages;
  /** The result of `initialize`. */
  handshake: Json | undefined;
  /** When this replica did the handshake, if it did. */
  initializedAt = -Infinity;
  /** Sees the notifications that another replica's part of the same session may be waiting for. */
  onNotification: ((notification: Message) => void) | undefined;
  onResumed: (() => void) | undefined;
  readonly reservation: ByteReservation;
  private readonly clientCapabilities: Json;
  private readonly interactive = new SlotSet<OpenCall>();
  private readonly liveness = new Liveness((...args) => this.request(...args));
  /** `true` once the server has been asked for every log line. */
  private logging: Promise<unknown> | true | undefined;
  private tasks: TaskTools | undefined;

  constructor(
    dial: Dial<L>,
    readonly sessionKey: SessionKey,
    readonly context: UpstreamContext,
    readonly parking: ParkedCalls,
    firstId?: number,
  ) {
    this.reservation = context.budget.reservation(sessionKey.owner);
    this.clientCapabilities = Json.read(Buffer.from(sessionKey.clientCapabilities));
    this.multiplexer = new Multiplexer(dial, (message, outbound) => this.receive(message, outbound), firstId);
    this.listeners = new Listeners(this.ask);
    this.unsolicited = new UnsolicitedMessages(this);
    this.ended.on((reason) => {
      this.unsolicited.close();
      this.listeners.endAll(reason);
      this.reservation.close();
    });
  }

  get link(): L {
    return this.multiplexer.link;
  }

  get ended(): Cancellation {
    return this.link.ended;
  }

  get capabilities(): Json | undefined {
    return this.handshake?.get('capabilities');
  }

  /** The calls that can carry a request of the server's, oldest first. */
  get calls(): OpenCall[] {
    return this.interactive.members.sort((a, b) => a.openedAt - b.openedAt);
  }

  begin(handshake: Json): void {
    this.handshake = handshake;
    const ttl = this.context.bounds.callDuration;
    if (offersTasks(this.capabilities)) this.tasks = new TaskTools(this.multiplexer, this.ask, ttl);
  }

  send(call: Call): Promise<Message> {
    const { request, credential } = call;
    if (credential) this.multiplexer.credential = credential;
    if (!request.isRequest) return this.deliver(request).then(() => request);
    if (request.method === 'server/discover') return this.discover(call);
    if (this.logging !== true && this.needsLogs(call)) return this.enableLogs().then(() => this.send(call));
    const paced = this.sessionKey.shared ? { ...call, notify: neverPausing(call.notify) } : call;
    return request.method === LISTEN ? this.listen(paced) : this.run(paced);
  }

  /** Whether the handshake was done after the call arrived, and so shows that the server is there. */
  wasOpenedFor(call: Call): boolean {
    return this.initializedAt >= call.record.startedAt;
  }

  /** A request of the gateway's own. */
  request(method: string, params: object | undefined, cancellation: Cancellation): Promise<Message> {
    return this.multiplexer.request(ownCall(Message.request(0, method, params), this.reservation, cancellation));
  }

  readonly ask: Ask = (method, params) =>
    withTimeout(this.context.name, OWN_REQUEST_MS, (bounded) => this.request(method, params, bounded));

  /** Answers a request of the server's. The call's first credential may have expired while the host was answering. */
  answer(answer: Message, credential?: HeaderFields, onFailure?: (error: unknown) => void): void {
    if (credential) this.multiplexer.credential = credential;
    this.multiplexer.deliver(answer, onFailure);
  }

  /** A host has retried its call, which can now take the queued server messages to it. */
  resumed(): void {
    this.unsolicited.routeQueued();
    this.onResumed?.();
  }

  close(): Promise<void> {
    return this.link.close();
  }

  /** A host that set no level gets the server's default, as it would without the gateway. */
  private needsLogs({ request, logLevelImplied }: Call): boolean {
    return !logLevelImplied && !!request.meta?.get(META.logLevel) && !!this.capabilities?.get('logging')?.isObject;
  }

  /** Each call has a level of its own, so the session asks for every line and the gateway filters. */
  private async enableLogs(): Promise<void> {
    this.usage.add(1);
    this.logging ??= waitAtMost(this.ask('logging/setLevel', { level: 'debug' }), SET_LEVEL_MS);
    await this.logging;
    this.logging = true;
    this.usage.add(-1);
  }

  private run(call: Call): Promise<Message> {
    const { method } = call.request;
    const open = new OpenCall(call, this);
    const response = open.respondTo(call);
    const place = INTERACTIVE_METHODS.has(method) && this.interactive.add(open);
    const finish = (outcome: unknown) => {
      if (place) this.interactive.remove(place);
      this.usage.add(-1);
      open.finish(outcome instanceof Message ? outcome : Fault.from(outcome));
    };
    this.usage.add(1);
    const tasks = method === 'tools/call' ? this.tasks : undefined;
    (tasks ? tasks.call(open) : this.multiplexer.request(open, call.request, lower)).then(finish, finish);
    if (place) this.unsolicited.routeQueued();
    return response;
  }

  /** Answers from the handshake. Over Streamable HTTP no connection shows that the server is up, so that is checked. */
  private async discover(call: Call): Promise<Message> {
    this.usage.add(0);
    if (this.link.openStream && !this.wasOpenedFor(call))
      await this.liveness.check(this.capabilities, call.cancellation);
    return repairResponse(discoveryOf(this.handshake as Json, call.request), call, 'legacy');
  }

  /** A host that only waits for list changes does not keep a session of its own from going idle. */
  private async listen(call: Call): Promise<Message> {
    const { usage, sessionKey } = this;
    const busy = Number(watchedUris(call).length > 0);
    usage.busy += busy;
    usage.wanted += Number(sessionKey.shared);
    try {
      await this.link.openStream?.();
      if (this.ended.reason) throw this.ended.reason;
      return await this.listeners.listen(call, this.capabilities, () => this.unsolicited.routeQueued());
    } finally {
      usage.add(-busy);
      usage.wanted -= Number(sessionKey.shared);
    }
  }

  private async deliver(notification: Message): Promise<void> {
    const { method } = notification;
    if (method === SESSION_ENDED) await this.close();
    else if (method !== ROOTS_CHANGED || this.clientCapabilities.get('roots')) {
      await this.link.send(notification.edit((splice) => lower(splice, notification)));
    }
  }

  /** Handles every server message but responses and the progress of calls that are open on this replica. */
  private receive(message: Message, outbound: OutboundRequest | undefined): Slow {
    const { method } = message;
    const call = outbound instanceof OpenCall ? outbound : undefined;
    if (message.isRequest) return this.receiveRequest(message, call);
    if (method === LOG)
      return call ? call.notify(message) : this.sessionKey.shared ? undefined : this.unsolicited.route(message);
    this.onNotification?.(message);
    if (method === LIST_CHANGES.toolsListChanged) this.tasks?.forget();
    if (isChangeNotification(message)) return this.listeners.deliver(message);
    const withdrawn = method === CANCELLED && message.params?.get('requestId');
    if (withdrawn) return void (call ?? this.unsolicited).withdraw(withdrawn);
    if (method === PROGRESS || method === CANCELLED || method.startsWith(TASK_UPDATED)) return undefined;
    if (call && method !== 'notifications/elicitation/complete') return call.notify(message);
    return this.sessionKey.shared ? undefined : this.listeners.hostStream?.notify(message);
  }

  private receiveRequest(request: Message, call: OpenCall | undefined): Slow {
    const { id, method, params } = request;
    if (method === 'ping') return void this.answer(Message.result(id, {}));
    const carriable = call ? INTERACTIVE_METHODS.has(call.request.method) : !this.sessionKey.shared;
    if (isInputRequest(method) && carriable) {
      if (!lacking(this.clientCapabilities, method, params))
        return call ? void call.ask(request) : this.unsolicited.route(request);
      (call ?? this.calls[0])?.noteRefused(request);
    }
    return void this.answer(Message.error(id, METHOD_NOT_FOUND, `The host cannot be asked for ${method} here.`));
  }
}
