import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bounds } from '../../config/schema/bounds.ts';
import type { Caller } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { type Slot, SlotSet } from '../../runtime/slot-set.ts';
import { gauge } from '../../telemetry/metrics/gauges.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { Exchange } from './exchange.ts';

/** Hosts reconnect when a subscription ends, so subscriptions are ended a few at a time. */
const STREAMS_PER_STEP = 50;
const STEP_MS = 25;

/** Why a stream ends when its replica stops. */
export class Draining extends Fault {
  constructor() {
    super('cancelled', 'The gateway is restarting.');
  }
}

/** The exchanges that are open on this replica. */
export class InFlight {
  /** True from the start of a drain. */
  draining = false;
  private readonly open = new SlotSet<Exchange>();
  private readonly events = new EventEmitter();

  constructor(
    private readonly bounds: Bounds,
    private readonly telemetry: Telemetry,
  ) {
    const { registry } = telemetry;
    gauge(registry, 'portico_open_requests', 'Requests from hosts that are being served.', () => this.open.size);
    gauge(
      registry,
      'portico_open_streams',
      'Event streams open toward hosts.',
      () => this.where((each) => each.streaming).length,
    );
  }

  get busy(): boolean {
    return this.open.size > 0;
  }

  /** Tracks an exchange until it ends, and then writes its audit record. */
  track(exchange: Exchange): void {
    const { request, response } = exchange;
    const place = this.open.add(exchange);
    let closed = false;
    const close = () => {
      if (closed) return;
      closed = true;
      const running = exchange.closed();
      if (running) running.then(() => this.end(place));
      else this.end(place);
    };
    response.on('close', close);
    if (response.socket) return;
    // A pipelined response that is still waiting for its turn is not told when the connection closes.
    const socket = request.socket.setMaxListeners(0).once('close', close);
    response.once('socket', () => socket.off('close', close));
  }

  /** The same, for an exchange that has no HTTP response of its own. */
  trackUntil(exchange: Exchange, done: Promise<void>): void {
    const place = this.open.add(exchange);
    done.then(() => this.end(place));
  }

  /** Ends what a revoked caller still has open. */
  cancelRevoked(revoked: (caller: Caller) => boolean): void {
    const fault = new Fault('denied', 'Your access was revoked.');
    for (const each of this.where(({ record }) => record.caller !== undefined && revoked(record.caller))) {
      each.cancellation.cancel(fault);
    }
  }

  /** The connections that are in use close after their responses, so that hosts and balancers move elsewhere. */
  disableKeepAlive(): void {
    this.draining = true;
    for (const { response } of this.open) response.shouldKeepAlive = false;
  }

  /** Resolves when no call waits for an answer from its host. */
  async answered(): Promise<void> {
    while (this.where((each) => each.waiting).length > 0) await sleep(STEP_MS, undefined, { ref: false });
  }

  /** Ends subscriptions, and resolves when every call has finished. */
  async drain(): Promise<void> {
    const steps = this.bounds.drain / 2 / STEP_MS;
    const perStep = Math.max(STREAMS_PER_STEP, Math.ceil(this.open.size / steps));
    const leaving = new Draining();
    const release = () => {
      const streams = this.where((each) => each.endless && !each.cancellation.reason);
      for (const each of streams.slice(0, perStep)) each.cancellation.cancel(leaving);
    };
    const timer = setInterval(release, STEP_MS).unref();
    if (this.busy) await once(this.events, 'quiet');
    clearInterval(timer);
  }

  /** Ends the remaining calls with an error. A broken stream would make a host send its call again. */
  abandon(): void {
    const message =
      'The gateway stopped before the call finished, so its outcome is unknown. Check before repeating it.';
    for (const each of this.open) each.cancellation.cancel(new Fault('outcome_unknown', message));
  }

  private end(place: Slot<Exchange>): void {
    this.open.remove(place);
    if (!place.member.relayed) this.telemetry.callEnded(place.member.record);
    if (this.open.size === 0) this.events.emit('quiet');
  }

  private where(test: (exchange: Exchange) => boolean): Exchange[] {
    return this.open.members.filter(test);
  }
}
