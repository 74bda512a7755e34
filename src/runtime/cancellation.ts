import { Fault } from '../protocol/errors.ts';

type Listener = (reason: Fault) => void;

/** Tells the work on a call to stop. An `AbortSignal` would do, but making one per call is a large part of its cost. */
export class Cancellation {
  reason: Fault | undefined;
  private listeners: Listener[] | undefined;

  /** Runs `listener` on cancellation, or now if that has happened. */
  on(listener: Listener): void {
    if (this.reason) listener(this.reason);
    else if (this.listeners) this.listeners.push(listener);
    else this.listeners = [listener];
  }

  off(listener: Listener): void {
    const index = this.listeners?.indexOf(listener) ?? -1;
    if (index >= 0) this.listeners?.splice(index, 1);
  }

  cancel(reason: Fault = new Fault('cancelled', 'The call was cancelled.')): void {
    if (this.reason) return;
    this.reason = reason;
    const listeners = this.listeners ?? [];
    this.listeners = undefined;
    for (const listener of listeners) listener(reason);
  }

  /** Runs work that may also be cancelled on its own, and leaves no listener behind. */
  async scope<T>(work: (inner: Cancellation) => Promise<T>): Promise<T> {
    const inner = new Cancellation();
    const pass = (reason: Fault) => inner.cancel(reason);
    this.on(pass);
    try {
      return await work(inner);
    } finally {
      this.off(pass);
    }
  }

  /** As `scope`, for work that is also cancelled after `ms`, with the reason that `late` gives. */
  within<T>(ms: number, late: () => Fault, work: (inner: Cancellation) => Promise<T>): Promise<T> {
    return this.scope((inner) => {
      const timer = setTimeout(() => inner.cancel(late()), ms).unref();
      return work(inner).finally(() => clearTimeout(timer));
    });
  }

  /** Settles as `promise` does, unless cancellation comes first. */
  race<T>(promise: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.on(reject);
      promise.then(resolve, reject).finally(() => this.off(reject));
    });
  }

  /** Waits, and rejects if cancelled meanwhile. */
  sleep(ms: number): Promise<void> {
    let timer: NodeJS.Timeout;
    const elapsed = new Promise<void>((resolve) => {
      timer = setTimeout(resolve, ms).unref();
    });
    return this.race(elapsed).finally(() => clearTimeout(timer));
  }
}
