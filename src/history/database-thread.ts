import { Worker } from 'node:worker_threads';
import { waitAtMost } from '../runtime/timeout.ts';
import type { DatabaseSettings } from './database/open.ts';
import type { Operations } from './operations.ts';
import type { WorkerReply, WorkerRequest } from './worker.ts';

const CLOSE_TIMEOUT_MS = 500;

/** A worker thread with a connection to the database. It starts on first use, and again if it fails. */
export class DatabaseThread {
  private worker: Worker | undefined;
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: unknown): void }>();
  private lastId = 0;

  constructor(private readonly settings: DatabaseSettings) {}

  get pendingCount(): number {
    return this.pending.size;
  }

  run<Name extends keyof Operations>(name: Name, ...args: Parameters<Operations[Name]>) {
    this.worker ??= this.start();
    const request: WorkerRequest = { id: ++this.lastId, name, args };
    this.worker.postMessage(request);
    const reply = new Promise((resolve, reject) => this.pending.set(request.id, { resolve, reject }));
    return reply as ReturnType<Operations[Name]>;
  }

  async close(): Promise<void> {
    if (this.worker) await waitAtMost(this.run('close'), CLOSE_TIMEOUT_MS);
    void this.worker?.terminate();
  }

  private start(): Worker {
    const worker = new Worker(new URL('./worker.js', import.meta.url), { workerData: this.settings, execArgv: [] });
    let cause: unknown;
    worker.on('message', ({ id, result, failure }: WorkerReply) => {
      const waiter = this.pending.get(id);
      this.pending.delete(id);
      if (failure) waiter?.reject(Object.assign(new Error(failure.message), { code: failure.code }));
      else waiter?.resolve(result);
    });
    worker.on('error', (error) => (cause = error));
    worker.on('exit', () => {
      this.worker = undefined;
      for (const { reject } of this.pending.values()) reject(new Error("The history's thread stopped.", { cause }));
      this.pending.clear();
    });
    return worker;
  }
}
