import { type Fault, unavailable } from '../../protocol/errors.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { retry } from '../../runtime/retry.ts';
import type { Log } from '../../telemetry/log.ts';
import type { StoreProblem } from './store.ts';

/** The key of a write that only tests the store. */
export const WRITE_CHECK = 'write-check';
const PROBE_MS = 1000;
const FULL = /\bOOM\b|no space|quota|too large|MAP_FULL|is full/i;

/** Tracks a store that answers but refuses writes, as it does when its memory or disk is full. */
export class WriteHealth {
  problem: StoreProblem | undefined;
  private readonly closed = new Cancellation();

  constructor(private readonly log: Log) {}

  /** Reports the problem until `probe`, another write, succeeds. Returns the fault for the caller. */
  refused(cause: Error, probe: () => Promise<unknown>): Fault {
    const problem = { full: FULL.test(cause.message), reason: cause.message };
    const state = problem.full ? 'is full' : 'refuses writes';
    if (!this.problem && !this.closed.reason) {
      this.log.error({ reason: problem.reason }, `The store ${state}. What needs it gets 503 until that is fixed.`);
      this.recover(probe).catch(() => {});
    }
    this.problem = problem;
    return unavailable(`The gateway's store ${state}. Tell the gateway's operator.`, cause);
  }

  close(): void {
    this.closed.cancel();
  }

  private async recover(probe: () => Promise<unknown>): Promise<void> {
    await this.closed.sleep(PROBE_MS);
    await retry(probe, { cancellation: this.closed, firstMs: PROBE_MS, maxMs: PROBE_MS });
    this.problem = undefined;
    this.log.info('The store takes writes again.');
  }
}
