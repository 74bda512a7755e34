import type { ServerEntry } from '../config/schema/servers.ts';
import { type Call, NOBODY, ownCall, ownRequest } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import { Message } from '../protocol/message.ts';
import { isStream } from '../protocol/methods.ts';
import { Alarm } from '../runtime/alarm.ts';
import { Cancellation } from '../runtime/cancellation.ts';
import { digest } from '../runtime/digest.ts';
import { KeyedCounter } from '../runtime/keyed-counter.ts';
import { retry } from '../runtime/retry.ts';
import { withTimeout } from '../runtime/timeout.ts';
import { endingOfFailure } from '../telemetry/conventions.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import { MAY_HAVE_RUN, timedOut } from './faults.ts';
import { OpenApiServer } from './openapi/openapi-server.ts';
import type { Upstream, UpstreamContext } from './upstream.ts';

const FAILURES_TO_OPEN = 5;
const PROBE_TIMEOUT_MS = 5000;
const PROBE_PAUSE_MS = { first: 500, longest: 2000 };

/** Names a server with its entry, and changes when the entry does. */
export function fingerprint(name: string, entry: ServerEntry): string {
  return digest(JSON.stringify([name, entry]), 12);
}

/** One registered server, with what holds whatever its transport: a breaker, a cap on calls in flight, deadlines. */
export class Server {
  readonly name: string;
  readonly entry: ServerEntry;
  readonly id: string;
  readonly health = new CircuitBreaker(FAILURES_TO_OPEN);
  /** Cancelled when the entry is changed or removed. Calls in flight still finish. */
  readonly retired = new Cancellation();
  /** The fault behind `health.problem`. Its cause is for operators, and not for callers. */
  lastFault: Fault | undefined;
  /** Present for a REST service. */
  readonly openApi: OpenApiServer | undefined;
  private readonly calls = new KeyedCounter();
  private lastToFail: string | undefined;
  private probing = false;
  private onIdle: (() => void) | undefined;

  constructor(
    readonly upstream: Upstream,
    private readonly context: UpstreamContext,
    /** `upstream` without its credentials. */
    transport: Upstream,
  ) {
    this.openApi = transport instanceof OpenApiServer ? transport : undefined;
    this.name = context.name;
    this.entry = context.entry;
    this.id = fingerprint(this.name, this.entry);
  }

  get inFlight(): number {
    return this.calls.total;
  }

  /** Whether the caller has a session of their own with this server, on any replica. */
  hasSession(call: Call): boolean | Promise<boolean> {
    return this.context.sessionIndex.has(this.name, call);
  }

  /** A subscription is quiet and long by nature, so neither the deadlines nor the cap apply to it. */
  send(call: Call): Promise<Message> {
    return isStream(call.request.method) ? this.upstream.send(call) : this.attempt(call);
  }

  /** Closes once the calls in flight, parked ones included, have finished. */
  async retire(): Promise<void> {
    this.retired.cancel();
    do {
      if (this.inFlight > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
      await this.upstream.idle();
    } while (this.inFlight > 0);
    await this.upstream.close();
  }

  /** A call that hangs or breaks its connection may be one caller's doing, so it takes several to open the breaker. */
  recordFailure(fault: Fault, { caller }: Call): void {
    const { kind, message, details } = fault;
    if (!isOutage(fault) && kind !== 'server_bad_reply' && kind !== 'server_refused') return;
    this.lastFault = fault;
    this.health.failed(message, isOutage(fault) && (details.unsent === true || caller.key !== this.lastToFail));
    if (isOutage(fault)) this.lastToFail = caller.key;
    if (this.health.state === 'down' && !this.probing) this.probeUntilUp().catch(() => {});
  }

  /** A REST service's lists come from its document and say nothing of its health, so this asks the service itself. */
  async probeService(call: Call): Promise<void> {
    const { openApi, health } = this;
    if (!openApi) return;
    try {
      await withTimeout(this.name, PROBE_TIMEOUT_MS, (cancellation) => openApi.probe({ ...call, cancellation }));
    } catch (error) {
      this.recordFailure(Fault.from(error), call);
      throw error;
    }
    // The probe does not try the credential, so only a call can show that a refused one works again.
    if (this.lastFault?.kind !== 'server_refused') health.succeeded();
  }

  private async attempt(asked: Call): Promise<Message> {
    const { bounds, telemetry } = this.context;
    const { call, end } = telemetry.serverCall(this.name, asked);
    const refusal = this.refusal(call);
    if (refusal) {
      end(endingOfFailure(refusal, call));
      throw refusal;
    }

    const silence = this.entry.timeout ?? bounds.silence;
    const cancellation = new Cancellation();
    const cancel = (reason: Fault) => cancellation.cancel(reason);
    const alarm = new Alarm(silence, () => {
      // Time spent in the gateway's own queues is not the server's silence.
      if (performance.now() - call.record.queuedUntil < silence) alarm.reset();
      else cancel(timedOut(this.name, `was silent for ${silence / 1000} s`));
    });
    const deadline = performance.now() + Math.max(bounds.callDuration, silence);
    const notify = (message: Message) => {
      alarm.reset();
      if (performance.now() > deadline) cancel(timedOut(this.name, 'ran past bounds.callDuration'));
      return call.notify(message);
    };
    call.cancellation.on(cancel);
    this.calls.add(call.caller.key, 1);
    try {
      const response = await this.upstream.send({ ...call, cancellation, notify });
      if (!this.upstream.isOwnAnswer?.(response) && !this.openApi?.isOwnAnswer(response)) this.health.succeeded();
      end(response);
      return response;
    } catch (error) {
      if (error instanceof Fault) this.recordFailure(error, call);
      end(endingOfFailure(error, call));
      if (error instanceof Fault && error.details.said) return Message.toolError(call.request.id, error.details.said);
      throw error;
    } finally {
      alarm.clear();
      call.cancellation.off(cancel);
      this.calls.add(call.caller.key, -1);
      if (this.inFlight === 0) this.onIdle?.();
    }
  }

  private refusal({ caller }: Call): Fault | undefined {
    const { maxInFlight } = this.entry;
    const { streamsPerCaller } = this.context.bounds;
    if (this.inFlight >= maxInFlight) return this.busy(`is at its limit of ${maxInFlight} calls in flight`);
    // The gateway's own requests are made for many callers, whose shares bound them.
    if (caller !== NOBODY && this.calls.of(caller.key) >= streamsPerCaller) {
      return this.busy(`already has ${streamsPerCaller} of your calls in flight, which is the limit`);
    }
    if (this.health.state !== 'down') return undefined;
    const message = `The server "${this.name}" keeps failing, so the call was not sent. Last failure: ${this.health.problem?.replace(` ${MAY_HAVE_RUN}`, '')}`;
    return new Fault('server_unreachable', message, { unsent: true });
  }

  private busy(problem: string): Fault {
    return new Fault('server_busy', `The server "${this.name}" ${problem}. Try again shortly.`, { unsent: true });
  }

  /** While the breaker is open, the gateway asks the server itself, so that no person's call is the one to find out. */
  private async probeUntilUp(): Promise<void> {
    const reservation = this.context.budget.reservation(NOBODY.key);
    const probe = async () => {
      if (this.health.state !== 'down') return;
      const discover = (cancellation: Cancellation): Promise<unknown> => {
        const call = ownCall(ownRequest('server/discover'), reservation, cancellation);
        return this.openApi ? this.openApi.probe(call) : this.upstream.send(call);
      };
      // Any answer will do, a refusal too.
      await withTimeout(this.name, PROBE_TIMEOUT_MS, discover, this.retired).catch(
        (error) => isOutage(error) && Promise.reject(error),
      );
      this.health.succeeded();
    };
    this.probing = true;
    try {
      await this.retired.sleep(PROBE_PAUSE_MS.first);
      await retry(probe, { cancellation: this.retired, firstMs: PROBE_PAUSE_MS.first, maxMs: PROBE_PAUSE_MS.longest });
    } finally {
      this.probing = false;
      reservation.close();
    }
  }
}

function isOutage({ kind }: Fault): boolean {
  return kind === 'server_unreachable' || kind === 'server_timeout';
}
