import { parentPort, workerData } from 'node:worker_threads';
import type { Api } from '../operation.ts';
import { convert, type Settings } from './convert.ts';
import { Unusable } from './document.ts';

export interface Job {
  readonly file: Uint8Array;
  readonly settings: Settings;
}

/** `problem` finishes the sentence "The document ...". */
export type Outcome = { readonly api: Api } | { readonly problem: string };

const { file, settings } = workerData as Job;
const outcome: Outcome = await convert(Buffer.from(file.buffer, file.byteOffset, file.length), settings).then(
  (api) => ({ api }),
  (error) => ({ problem: error instanceof Unusable ? error.message : `is malformed (${error.message})` }),
);
parentPort?.postMessage(outcome);
