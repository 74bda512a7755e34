import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from './backoff.ts';
import type { Cancellation } from './cancellation.ts';

export interface RetryOptions {
  /** Ends the loop. With one, a pause does not keep the process alive. */
  readonly cancellation?: Cancellation;
  /** The first pause and the longest, as for `backoffMs`. */
  readonly firstMs?: number;
  readonly maxMs?: number;
  /** After an attempt that lasted this long, the pauses start again from the first. */
  readonly stableMs?: number;
  /** A failure after this much time is the last. */
  readonly giveUpMs?: number;
  /** Whether a failure is worth another attempt. Default: every one is. */
  readonly when?: (error: unknown, failures: number) => boolean;
  /** Waits in the place of the usual pause of `ms`. */
  readonly pause?: (ms: number, error: unknown) => Promise<unknown>;
}

/** Repeats `attempt`, with growing pauses, until it succeeds. Rejects with the last failure, or the cancellation. */
export async function retry<Result>(attempt: () => Promise<Result>, options: RetryOptions = {}): Promise<Result> {
  const { cancellation, firstMs, maxMs, stableMs = Infinity, giveUpMs = Infinity, when, pause } = options;
  const giveUpAt = performance.now() + giveUpMs;
  for (let failures = 1; !cancellation?.reason; failures++) {
    const startedAt = performance.now();
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() - startedAt > stableMs) failures = 1;
      if (when?.(error, failures) === false || performance.now() >= giveUpAt) throw error;
      const ms = backoffMs(failures, firstMs, maxMs);
      await (pause?.(ms, error) ?? cancellation?.sleep(ms) ?? sleep(ms));
    }
  }
  throw cancellation.reason;
}

/**
 * Starts `work`, such as holding a stream open, again whenever it ends or fails. Resolves once it is cancelled or the
 * options say to stop, and never rejects. To `when` and `pause`, work that ended has the error `undefined`.
 */
export function keepRunning(work: () => Promise<unknown>, options: RetryOptions): Promise<void> {
  return retry(() => work().then(() => Promise.reject()), options).catch(() => {});
}
