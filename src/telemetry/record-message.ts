import type { IncomingHttpHeaders } from 'node:http';
import type { CallRecord } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';
import type { Telemetry } from './telemetry.ts';

/** Notes what a host's message asks for, in its audit record and its trace. */
export function recordMessage(
  record: CallRecord,
  message: Message,
  headers: IncomingHttpHeaders,
  telemetry: Telemetry,
): void {
  record.method = message.method || undefined;
  record.name = message.name;
  record.arguments = message.params?.get('arguments');
  telemetry.callStarted(record, message, headers);
}

/** Notes how a call ended. */
export function recordResponse(record: CallRecord, response: Message): void {
  const { outcome } = response;
  record.outcome = outcome;
  record.errorCode = response.errorCode;
  if (!response.isOwnError && (outcome === 'tool_error' || outcome === 'rpc_error')) record.failure = response;
}
