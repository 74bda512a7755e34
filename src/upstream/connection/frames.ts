import { join } from '../../json/pieces.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault, type FaultDetails, type FaultKind } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';

/** From the replica that a host called to the one that holds its server. `replyTo` also names the call. */
export type ToHolder =
  | ({ is: 'call'; replyTo: string; caller: string } & Pick<Call, 'session' | 'credential' | 'logLevelImplied'>)
  | { is: 'cancel'; replyTo: string };

export type FromHolder =
  { is: 'notification' | 'response' } | { is: 'fault'; kind: FaultKind; message: string; details: FaultDetails };

/** A line of JSON, and then the message's own bytes. */
export function writeFrame(head: ToHolder | FromHolder, message?: Message): Buffer {
  return join([Buffer.from(`${JSON.stringify(head)}\n`), ...(message?.pieces ?? [])]);
}

export function readFrame<Head extends ToHolder | FromHolder>(frame: Buffer): [Head, Message] {
  const end = frame.indexOf('\n');
  return [JSON.parse(frame.toString('utf8', 0, end)), new Message(frame.subarray(end + 1))];
}

export function faultFrame(error: unknown): Buffer {
  const { kind, message, details, cause } = Fault.from(error);
  return writeFrame({ is: 'fault', kind, message, details: { ...details, cause: cause?.toString() } });
}
