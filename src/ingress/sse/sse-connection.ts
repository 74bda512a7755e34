import type { Auth } from '../../auth/auth.ts';
import type { Box } from '../../cluster/mailbox/mailbox.ts';
import type { Bounds } from '../../config/schema/bounds.ts';
import { type Caller, CallRecord } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import type { ByteBudget } from '../../runtime/byte-budget.ts';
import type { State } from '../../state/state.ts';
import { recordMessage } from '../../telemetry/record-message.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { Exchange } from '../http/exchange.ts';
import type { InFlight } from '../http/in-flight.ts';
import type { LegacyHosts } from '../legacy/legacy-hosts.ts';
import type { HostSession } from '../legacy/session/session.ts';
import { readPost } from './frames.ts';
import { RelayedExchange } from './relayed-exchange.ts';
import { SseSession } from './sse-session.ts';

export interface SseParts {
  readonly bounds: Bounds;
  readonly auth: Pick<Auth, 'authenticate'>;
  readonly legacy: LegacyHosts;
  readonly inFlight: InFlight;
  readonly budget: ByteBudget;
  readonly state: Pick<State, 'keys' | 'mailbox' | 'store'>;
  readonly telemetry: Telemetry;
}

/**
 * One HTTP+SSE stream, and the messages that its host posts. The stream outlives the token that opened it, since some
 * hosts never reopen one. It carries only replies to POSTs, each with a valid token, and notifications until the
 * latest of those tokens expires.
 */
export class SseConnection {
  private readonly box: Box;
  private readonly session: SseSession;
  private readonly running = new Map<RelayedExchange, Promise<void>>();
  private pendingPosts = 0;
  private subscription: { session: HostSession; expiresAt: number; exchange: Exchange } | undefined;

  constructor(
    private readonly parts: SseParts,
    private readonly stream: Exchange,
  ) {
    this.box = parts.state.mailbox.open((frame) => this.receive(frame));
    this.session = new SseSession(parts.legacy);
    stream.endless = true;
  }

  get address(): string {
    return this.box.address;
  }

  /** Resolves when the stream has closed and its session has ended. Never rejects. */
  async run(): Promise<void> {
    const { stream } = this;
    const reason = await new Promise<Fault>((resolve) => stream.cancellation.on(resolve));
    this.box.close();
    for (const exchange of this.running.keys()) exchange.cancellation.cancel(reason);
    await Promise.all(this.running.values());
    const { current } = this.session;
    if (current) this.startOwn(stream.record.caller as Caller, (exchange) => this.parts.legacy.end(exchange, current));
    stream.finish(200);
  }

  /** Returns once the message is under way, since the answer to a mid-call request comes in a later POST. */
  private receive(frame: Buffer): Promise<void> | undefined {
    const { auth, telemetry } = this.parts;
    const [{ requestId, address, headers }, body] = readPost(frame);
    const { endpoint } = this.stream.record;
    const message = new Message(body);
    this.countPost(1);
    this.start(new CallRecord(requestId, address, endpoint), async (exchange) => {
      if (message.isRequest) exchange.id = message.id;
      recordMessage(exchange.record, message, headers, telemetry);
      const caller = await auth.authenticate(headers.authorization, endpoint, address);
      this.identify(exchange, caller).charge(body.length);
      if (message.method === 'initialize') return this.session.initialize(exchange, caller, message);
      const session = await this.session.find(caller, endpoint, headers);
      this.subscribe(caller, session);
      await this.parts.legacy.serveInSession(exchange, session, message);
    }).then(() => this.countPost(-1));
    // A host that does not read its stream waits to post more.
    return this.stream.drained;
  }

  /** A drain closes the stream only between calls, since their replies have no other way to the host. */
  private countPost(change: number): void {
    this.pendingPosts += change;
    this.stream.endless = this.pendingPosts === 0;
  }

  /** Starts the session's notifications, or renews them with a token that lasts longer. */
  private subscribe(caller: Caller, session: HostSession): void {
    const { subscription } = this;
    if (subscription?.session.id === session.id && subscription.expiresAt >= caller.expiresAt) return;
    if (this.stream.cancellation.reason) return;
    const reopened = subscription !== undefined || !this.session.initialized;
    subscription?.exchange.cancellation.cancel();
    this.startOwn(caller, (exchange) => {
      this.subscription = { session, expiresAt: caller.expiresAt, exchange };
      return this.parts.legacy.listen(exchange, caller, session, reopened);
    });
  }

  /** Does what a Streamable HTTP host would ask for with a GET or a DELETE. */
  private startOwn(caller: Caller, work: (exchange: Exchange) => Promise<void>): void {
    const { requestId, address, endpoint } = this.stream.record;
    this.start(new CallRecord(requestId, address, endpoint), (exchange) => {
      this.identify(exchange, caller);
      return work(exchange);
    });
  }

  private identify(exchange: Exchange, caller: Caller) {
    exchange.record.caller = caller;
    exchange.reservation = this.parts.budget.reservation(caller.key);
    return exchange.reservation;
  }

  /** Never rejects. Every failure goes on the stream, since some hosts stop sending after any HTTP error. */
  private start(record: CallRecord, work: (exchange: Exchange) => Promise<void>): Promise<void> {
    const { bounds, telemetry, inFlight } = this.parts;
    const exchange = new RelayedExchange(this.stream, record, bounds);
    const done = work(exchange)
      .catch((error: unknown) => {
        const fault = Fault.from(error);
        telemetry.fault(fault, record);
        exchange.fail(fault);
      })
      .then(async () => {
        this.running.delete(exchange);
        await exchange.flushed;
        exchange.reservation?.close();
      });
    this.running.set(exchange, done);
    inFlight.trackUntil(exchange, done);
    return done;
  }
}
