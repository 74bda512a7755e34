import type { CallRecord, HeaderFields } from './call.ts';
import { FAULTS } from './errors.ts';
import type { Message } from './message.ts';

/** The header that lets a server's log be matched with ours. The gateway's own requests have no id. */
export function requestIdHeader(record: CallRecord | undefined): HeaderFields | undefined {
  return record?.requestId ? { 'x-request-id': record.requestId } : undefined;
}

/**
 * "There is no such thing" must read the same for a hidden thing as for an absent one, which a server may report.
 * A cancellation is the host's own doing.
 */
const UNCHANGED = new Set<number | undefined>([
  FAULTS.invalid_params.code,
  FAULTS.not_found.code,
  FAULTS.event_not_found.code,
  FAULTS.cancelled.code,
]);

/** Adds the id to an error that the gateway made. It goes in the text, since hosts show a person nothing else. */
export function withRequestId(response: Message, { requestId }: CallRecord): Message {
  if (!response.isOwnError || UNCHANGED.has(response.errorCode)) return response;
  const text = `Request id: ${requestId}`;
  const [message, content] = [response.error?.get('message'), response.result?.get('content')];
  return response.edit((splice) => {
    if (message) splice.replace(message, `${message.string} (${text})`);
    if (content) splice.replace(content, [...content.items, { type: 'text', text }]);
  }, response);
}
