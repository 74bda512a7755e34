import { join } from '../../json/pieces.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault, type FaultDetails, type FaultKind } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';

/**
 * From the replica that a host called to the one that holds its server. `replyTo` also names the call, and
 * `batchBytes` is how much of its reply may come in one batch.
 */
export type ToHolder =
  | ({ is: 'call'; replyTo: string; caller: string; batchBytes: number } & Pick<
      Call,
      'session' | 'credential' | 'logLevelImplied'
    >)
  | { is: 'cancel'; replyTo: string };

export type FromHolder =
  { is: 'notification' | 'response' } | { is: 'fault'; kind: FaultKind; message: string; details: FaultDetails };

type BatchHead = { is: 'batch'; lengths: number[] };

/** A line of JSON, and then the message's own bytes. */
export function writeFrame(head: ToHolder | FromHolder | BatchHead, message?: Message): Buffer {
  return join([Buffer.from(`${JSON.stringify(head)}\n`), ...(message?.pieces ?? [])]);
}

export function readFrame<Head extends ToHolder | FromHolder | BatchHead>(frame: Buffer): [Head, Message] {
  const end = frame.indexOf('\n');
  return [JSON.parse(frame.toString('utf8', 0, end)), new Message(frame.subarray(end + 1))];
}

/** Several frames as one. */
export function writeBatch(frames: Buffer[]): Buffer {
  if (frames.length === 1) return frames[0] as Buffer;
  return Buffer.concat([writeFrame({ is: 'batch', lengths: frames.map(({ length }) => length) }), ...frames]);
}

export function readBatch(batch: Buffer): [FromHolder, Message][] {
  const [head, message] = readFrame<FromHolder | BatchHead>(batch);
  if (head.is !== 'batch') return [[head, message]];
  let at = batch.indexOf('\n') + 1;
  return head.lengths.map((length) => {
    at += length;
    return readFrame<FromHolder>(batch.subarray(at - length, at));
  });
}

export function faultFrame(error: unknown): Buffer {
  const { kind, message, details, cause } = Fault.from(error);
  return writeFrame({ is: 'fault', kind, message, details: { ...details, cause: cause?.toString() } });
}
