import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import type { Snapshot } from '../snapshot.ts';

/** How long callers wait for a new snapshot when there is an older one. */
export const SHORT_WAIT_MS = 250;
/** A fetch that no call waits for is given up after this many timeouts. */
const TIMEOUTS_TO_GIVE_UP = 6;

/** One request for a snapshot, which many calls may wait for. It goes on when they stop waiting. */
export class Fetch {
  readonly startedAt = performance.now();
  readonly result: Promise<Snapshot>;
  /** The result, or `undefined` once the short wait has passed. Both waits count from the start of the fetch. */
  readonly soon: Promise<Snapshot | undefined>;
  /** The result, or `undefined` once the timeout has passed. */
  readonly inTime: Promise<Snapshot | undefined>;
  /** The older snapshot that a caller was given in place of the result. */
  substitute: Snapshot | undefined;
  /** A later fetch of the same snapshot has started. */
  superseded = false;
  private readonly idleAtStart = performance.nodeTiming.idleTime;
  private waiting = 0;

  constructor(work: (cancellation: Cancellation) => Promise<Snapshot>, timeoutMs: number) {
    const cancellation = new Cancellation();
    const giveUp = () => this.waiting === 0 && cancellation.cancel(new Fault('cancelled', 'The list took too long.'));
    const timer = setInterval(giveUp, timeoutMs * TIMEOUTS_TO_GIVE_UP).unref();
    this.result = work(cancellation).finally(() => clearInterval(timer));
    this.soon = this.within(SHORT_WAIT_MS, 1);
    this.inTime = this.within(timeoutMs, 3);
  }

  /** Whether the time so far was the server's. If the event loop was rarely idle, the answer may lie unread. */
  get isServersTime(): boolean {
    return performance.nodeTiming.idleTime - this.idleAtStart > (performance.now() - this.startedAt) / 10;
  }

  /** The result, however long it takes, unless the call is cancelled first. */
  waitFor(call: Call): Promise<Snapshot> {
    this.waiting++;
    return call.cancellation.race(this.result).finally(() => this.waiting--);
  }

  /** While the gateway itself is what is slow, the wait is repeated, up to `times` in all. */
  private within(ms: number, times: number): Promise<Snapshot | undefined> {
    const settled = new AbortController();
    const timeout = async () => {
      for (let left = times; left > 0; left--) {
        await sleep(ms, undefined, { ref: false, signal: settled.signal });
        await setImmediate();
        if (this.isServersTime) break;
      }
      return undefined;
    };
    const outcome = Promise.race([this.result, timeout()]).finally(() => settled.abort());
    outcome.catch(() => {});
    return outcome;
  }
}
