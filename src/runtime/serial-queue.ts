import { CellMap } from './cell-map.ts';

/** Runs the work of each key in order, one piece at a time. A key with no work takes no memory. */
export class SerialQueue {
  private readonly queues = new CellMap<string, { last: Promise<unknown>; length: number }>();

  /** `afterFailure` runs in the place of `work` when the work just ahead of it failed. */
  run<Result>(key: string, work: () => Result | Promise<Result>, afterFailure = work): Promise<Result> {
    const queue = this.queues.get(key) ?? { last: Promise.resolve(), length: 0 };
    const result = queue.last.then(work, afterFailure);
    const leave = () => --queue.length === 0 && this.queues.delete(key);
    result.then(leave, leave);
    queue.last = result;
    queue.length++;
    this.queues.set(key, queue);
    return result;
  }

  /** How much of the key's work is running or waiting. */
  length(key: string): number {
    return this.queues.get(key)?.length ?? 0;
  }
}
