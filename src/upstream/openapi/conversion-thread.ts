import { Worker } from 'node:worker_threads';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { Job, Outcome } from './convert/worker.ts';

const HEAP_MB = 384;
const YOUNG_HEAP_MB = 8;
const DEADLINE_MS = 60_000;

/** One conversion runs at a time, so the cap on its memory holds for the whole process. */
const turns = new SerialQueue();

/** Converts a document in a thread of its own, which ends with the job and takes the parsed document with it. */
export function convertInThread(job: Job, cancellation: Cancellation): Promise<Outcome> {
  return turns.run('', async () => {
    if (cancellation.reason) throw cancellation.reason;
    const worker = new Worker(new URL('./convert/worker.js', import.meta.url), {
      workerData: job,
      // A small buffer shares its memory with others, so it is copied.
      transferList: job.file.length === job.file.buffer.byteLength ? [job.file.buffer as ArrayBuffer] : [],
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MB, maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
      execArgv: [],
    });
    let timer: NodeJS.Timeout | undefined;
    const outcome = new Promise<Outcome>((resolve, reject) => {
      timer = setTimeout(resolve, DEADLINE_MS, { problem: `takes more than ${DEADLINE_MS / 1000} s to convert` });
      worker.once('message', resolve).once('error', (error: NodeJS.ErrnoException) => {
        if (error.code === 'ERR_WORKER_OUT_OF_MEMORY') resolve({ problem: `takes more than ${HEAP_MB} MB to convert` });
        else reject(error);
      });
    });
    try {
      return await cancellation.race(outcome);
    } finally {
      clearTimeout(timer);
      await worker.terminate();
    }
  });
}
