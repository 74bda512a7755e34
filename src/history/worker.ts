// The entry of a worker thread. It runs the operations that `DatabaseThread` sends it.
import { parentPort, workerData } from 'node:worker_threads';
import { reasonOf } from '../telemetry/error-summary.ts';
import { type Operations, operationsOf } from './operations.ts';

export interface WorkerRequest {
  id: number;
  name: keyof Operations;
  args: unknown[];
}

export interface WorkerReply {
  id: number;
  result?: unknown;
  failure?: { message: string; code: unknown };
}

const operations = operationsOf(workerData);

parentPort?.on('message', async ({ id, name, args }: WorkerRequest) => {
  const reply: WorkerReply = { id };
  try {
    reply.result = await Reflect.apply(operations[name], undefined, args);
  } catch (error) {
    reply.failure = { message: reasonOf(error), code: (error as { code?: unknown }).code };
  }
  parentPort?.postMessage(reply);
});
