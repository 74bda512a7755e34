import { Fault } from '../protocol/errors.ts';
import { Cancellation } from './cancellation.ts';

/** How long a server gets for what the gateway asks of it by itself. */
export const OWN_REQUEST_MS = 10_000;

/** Runs work that is cancelled after `ms`, or with `outer`. No host's call is part of it. */
export function withTimeout<T>(
  server: string,
  ms: number,
  work: (cancellation: Cancellation) => Promise<T>,
  outer = new Cancellation(),
): Promise<T> {
  const late = () => {
    const message = `The server "${server}" did not answer the gateway within ${ms / 1000} s. Try again shortly.`;
    return new Fault('server_timeout', message, { unsent: true });
  };
  return outer.within(ms, late, work);
}

/** Waits until `promise` settles or `ms` have passed, and never rejects. */
export function waitAtMost(promise: Promise<unknown>, ms: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const done = () => resolve(clearTimeout(timer));
    promise.then(done, done);
  });
}

export function untilCancelled(cancellation: Cancellation): Promise<never> {
  return new Promise((_, reject) => cancellation.on(reject));
}

/** The longest delay that a timer takes. A longer one would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
