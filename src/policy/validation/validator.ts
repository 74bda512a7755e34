import { Worker } from 'node:worker_threads';
import type { Call } from '../../protocol/call.ts';
import type { Item } from '../../protocol/item.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { Log } from '../../telemetry/log.ts';
import { refuse } from '../refusal.ts';
import type { ValidationResult } from './worker.ts';

const RULE = 'validateArguments';
const HEAP_MB = 256;

interface Thread {
  readonly worker: Worker;
  /** The thread answers in the order in which it was asked. */
  readonly waiting: ((finding: ValidationResult) => void)[];
}

/** Checks arguments against a tool's schema, in a thread that starts when it is first needed. */
export class Validator {
  private thread: Thread | undefined;
  /** Each caller has one job with the thread at a time, so slow arguments mostly delay whoever sent them. */
  private readonly turns = new SerialQueue();

  constructor(private readonly log: Log) {}

  async check(call: Call, tool: Item): Promise<void> {
    const { caller, record, cancellation } = call;
    if (call.request.method !== 'tools/call') return;
    const turn = this.turns.run(caller.key, () => this.run(call, tool));
    const { invalid, unchecked } = await cancellation.race(turn);
    if (invalid !== undefined) {
      throw refuse(record, { decision: 'invalid_arguments', rule: RULE }, `Invalid arguments: ${invalid}.`);
    }
    if (unchecked === undefined) return;
    this.log.warn(
      { requestId: record.requestId, server: record.server, tool: tool.name, reason: unchecked },
      'Arguments could not be validated.',
    );
    const message = "The arguments could not be checked against the tool's schema, so the call was not made.";
    throw refuse(record, { decision: 'deny', rule: RULE }, message);
  }

  async close(): Promise<void> {
    await this.thread?.worker.terminate();
  }

  private run({ request, cancellation }: Call, { definition }: Item): ValidationResult | Promise<ValidationResult> {
    if (cancellation.reason) return { unchecked: 'the call was cancelled' };
    this.thread ??= this.start();
    const { worker, waiting } = this.thread;
    const args = request.params?.get('arguments');
    worker.postMessage({ schema: definition.get('inputSchema')?.text, args: args?.text ?? '{}' });
    return new Promise((resolve) => waiting.push(resolve));
  }

  private start(): Thread {
    const resourceLimits = { maxOldGenerationSizeMb: HEAP_MB };
    const worker = new Worker(new URL('./worker.js', import.meta.url), { resourceLimits, execArgv: [] });
    const waiting: Thread['waiting'] = [];
    worker.on('message', (finding: ValidationResult) => waiting.shift()?.(finding));
    worker.on('error', (err) => this.log.error({ err }, 'The thread that validates arguments failed.'));
    worker.on('exit', () => {
      this.thread = undefined;
      for (const resolve of waiting.splice(0)) resolve({ unchecked: 'the thread stopped' });
    });
    return { worker, waiting };
  }
}
