import type { ServerResponse } from 'node:http';
import { Counter } from 'prom-client';
import { unavailable } from '../../protocol/errors.ts';
import { JSON_TYPE } from '../../protocol/http/headers.ts';
import { Message } from '../../protocol/message.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';

const SAMPLE_MS = 50;
/** Late samples in a row that mean overload. One alone may be a large message or a garbage collection. */
const LATE_SAMPLES = 2;
/** A loop that is late with fewer requests than this is short of CPU time, and refusing them would not help. */
const MIN_REQUESTS = 32;
/** Under overload, the share of the allowed delay that one turn should take. Longer turns slow garbage collection. */
const TURN_SHARE = 0.03;
/** Overload is over when nothing has been refused for this long. */
const RECOVERY_MS = 1000;
/**
 * A refusal costs a third as much as a small call, so answering them all at once would leave no time for calls. They
 * go out at this pace against the calls admitted, and meanwhile their connections can bring nothing more.
 */
const REFUSALS_PER_CALL = 0.1;
const MAX_HOLD_MS = 10_000;

const OVERLOADED = unavailable('The gateway is overloaded, and did not run the call. Try again shortly.');
const BODY = Message.fault(undefined, OVERLOADED).bytes.toString();
const HEADERS = Object.entries({
  ...OVERLOADED.details.headers,
  'content-type': JSON_TYPE,
  'content-length': String(BODY.length),
}).flat();

/**
 * Refuses new requests while the event loop cannot keep up. Each turn still admits those that come first, so the
 * replica works at full pace, and the queue in front of it stays short.
 */
export class LoadShedding {
  private sampledAt = performance.now();
  private refusedAt = 0;
  private late = 0;
  private lastArrived = 0;
  /** Since the last sample. */
  private arrived = 0;
  private refused = 0;
  private serverBusy = 0;
  private overloaded = false;
  private readonly held: { response: ServerResponse; since: number }[] = [];
  /** Its clock stands still while the loop is idle. */
  private turn = { startedAt: 0, capacity: 0, admitted: 0, over: true };
  private readonly timer = setInterval(() => this.sample(), SAMPLE_MS).unref();
  private readonly total: Counter;

  constructor(
    private readonly maxDelayMs: number,
    private readonly telemetry: Pick<Telemetry, 'log' | 'registry'>,
  ) {
    this.total = new Counter({
      name: 'portico_shed_requests_total',
      help: 'Requests refused unread, because the replica was overloaded.',
      registers: [telemetry.registry],
    });
  }

  /** Whether the request is refused. A refusal must cost far less than a call, so it is counted and not audited. */
  refuses(response: ServerResponse): boolean {
    this.arrived++;
    if (!this.overloaded && this.late >= LATE_SAMPLES && this.arrived >= this.lastArrived) this.setOverloaded(true);
    if (!this.overloaded || this.turnHasCapacity()) return false;
    this.refused++;
    response.req.resume();
    this.held.push({ response, since: this.sampledAt });
    return true;
  }

  /** Counts a call that was refused at its server's cap. Many of those can saturate the loop without making it late. */
  noteServerBusy(): void {
    this.serverBusy++;
  }

  close(): void {
    clearInterval(this.timer);
  }

  /** A turn does its work after all its requests have arrived, so the last one's pace says how many fit in this one. */
  private turnHasCapacity(): boolean {
    if (this.turn.over) {
      const startedAt = performance.now() - performance.nodeTiming.idleTime;
      const pace = this.turn.admitted / (startedAt - this.turn.startedAt);
      const capacity = Math.max(MIN_REQUESTS, pace * this.maxDelayMs * TURN_SHARE);
      this.turn = { startedAt, capacity, admitted: 0, over: false };
      setImmediate(() => (this.turn.over = true));
    }
    if (this.turn.admitted >= this.turn.capacity) return false;
    this.turn.admitted++;
    return true;
  }

  private setOverloaded(overloaded: boolean): void {
    this.overloaded = overloaded;
    this.refusedAt = performance.now();
    this.telemetry.log.warn(overloaded ? 'The replica is overloaded, and sheds requests.' : 'The overload is over.');
  }

  private sendRefusals(now: number, share: number): void {
    const kept = this.held.findIndex(({ since }, i) => i >= share && now - since < MAX_HOLD_MS);
    for (const { response } of this.held.splice(0, kept < 0 ? this.held.length : kept)) {
      response.writeHead(OVERLOADED.status, HEADERS).end(BODY, 'latin1');
    }
  }

  private sample(): void {
    const now = performance.now();
    const slow = now - this.sampledAt > SAMPLE_MS + this.maxDelayMs && this.arrived >= MIN_REQUESTS;
    this.late = slow || this.serverBusy >= MIN_REQUESTS ? this.late + 1 : 0;
    if (this.refused > 0) this.refusedAt = now;
    if (this.overloaded && now - this.refusedAt > RECOVERY_MS) this.setOverloaded(false);
    this.sendRefusals(
      now,
      this.overloaded ? Math.max(MIN_REQUESTS, (this.arrived - this.refused) * REFUSALS_PER_CALL) : Infinity,
    );
    this.total.inc(this.refused);
    this.sampledAt = now;
    this.lastArrived = this.arrived;
    this.arrived = 0;
    this.serverBusy = 0;
    this.refused = 0;
  }
}
