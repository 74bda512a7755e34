import { JSON_TYPE, mediaType } from '../../../protocol/http/headers.ts';
import type { SseEvent } from '../../../protocol/http/sse-reader.ts';
import type { Message } from '../../../protocol/message.ts';
import { badReply, refusedByStatus } from '../../faults.ts';
import { readServerMessage } from '../../server-message.ts';
import type { UpstreamContext } from '../../upstream.ts';
import type { HttpReply } from './reply-reader.ts';

/** How a server turns away, unread, a request of another era or of a session that it does not know. */
export const REFUSALS: ReadonlySet<number> = new Set([400, 404, 405]);

/** Other types of event, and the empty one that primes a stream, carry none. */
export function carriesMessage({ type, data }: SseEvent): boolean {
  return type === 'message' && data.length > 0;
}

/** The JSON-RPC response in a reply's body. Without one, the reply is a fault. */
export function responseIn(reply: HttpReply, context: UpstreamContext): Message {
  const { status, headers, body } = reply;
  if (status !== 401 && status !== 403 && body?.length && mediaType(headers['content-type']) === JSON_TYPE) {
    try {
      const message = readServerMessage(body, context);
      if (status < 300 ? message.isResponse : message.error) return message;
    } catch (fault) {
      if (status < 300) throw fault;
    }
  }
  checkStatus(reply, context);
  throw badReply(context.name, 'ended its reply with no JSON-RPC response', { response: { status } });
}

export function checkStatus({ status, headers }: HttpReply, { name }: UpstreamContext): void {
  if (status >= 300) throw refusedByStatus(name, status, headers['www-authenticate']?.toString());
}

export function answeredAnother({ name }: UpstreamContext): Error {
  return badReply(name, 'answered with the id of another request');
}
