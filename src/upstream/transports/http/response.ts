import { JSON_TYPE, mediaType } from '../../../protocol/http/headers.ts';
import type { SseEvent } from '../../../protocol/http/sse-reader.ts';
import type { Message } from '../../../protocol/message.ts';
import { badReply, refusedByStatus } from '../../faults.ts';
import { readServerMessage } from '../../server-message.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { endsOf } from '../stdio/lines.ts';
import type { HttpReply } from './reply-reader.ts';

/** How a server turns away, unread, a request of another era or of a session that it does not know. */
export const REFUSALS: ReadonlySet<number> = new Set([400, 404, 405]);

const BYTE_ORDER_MARK = Buffer.from('\uFEFF');

/** Other types of event, and the empty one that primes a stream, carry none. */
export function carriesMessage({ type, data }: SseEvent): boolean {
  return type === 'message' && data.length > 0;
}

/** The message in an event. Heartbeats and other data are skipped, but a broken response throws. */
export function messageIn(event: SseEvent, context: UpstreamContext): Message | undefined {
  if (!carriesMessage(event)) return undefined;
  try {
    return readServerMessage(event.data, context);
  } catch (fault) {
    const ends = endsOf(event.data);
    const isResponse = /"jsonrpc"/.test(ends)
      ? !/"method"\s*:\s*"/.test(ends)
      : /"id"/.test(ends) && /"(result|error)"/.test(ends);
    if (isResponse) throw fault;
    return undefined;
  }
}

/** The JSON-RPC response in a reply's body. Without one, the reply is a fault. */
export function responseIn(reply: HttpReply, context: UpstreamContext): Message {
  const { status, headers, body } = reply;
  const response = findResponse(reply, context);
  if (response && !isChallenge(reply)) return response;
  checkStatus(reply, context, status === 403 ? response : undefined);
  const type = mediaType(headers['content-type']);
  const problem =
    body?.length && type === 'text/html' ? 'answered with a web page' : 'ended its reply with no JSON-RPC response';
  throw badReply(context.name, problem, { response: { status } });
}

/** A body that is labelled as something other than JSON may still be a response. */
export function findResponse({ status, headers, body }: HttpReply, context: UpstreamContext): Message | undefined {
  if (!body?.length) return undefined;
  try {
    const isMarked = body[0] === BYTE_ORDER_MARK[0] && BYTE_ORDER_MARK.equals(body.subarray(0, BYTE_ORDER_MARK.length));
    const message = readServerMessage(isMarked ? body.subarray(BYTE_ORDER_MARK.length) : body, context);
    return (status < 300 ? message.isResponse : message.error) ? message : undefined;
  } catch (fault) {
    if (status < 300 && status !== 202 && mediaType(headers['content-type']) === JSON_TYPE) throw fault;
    return undefined;
  }
}

/** `refusal` is the server's own account of the status, if the caller may read it. */
export function checkStatus({ status, headers }: HttpReply, { name }: UpstreamContext, refusal?: Message): void {
  if (status < 300) return;
  throw refusedByStatus(name, status, headers['www-authenticate']?.toString(), refusal?.error?.get('message')?.string);
}

export function answeredAnother({ name }: UpstreamContext): Error {
  return badReply(name, 'answered with the id of another request');
}

/** Whether the reply asks for another token, which is for the gateway to obtain and not for the host. */
export function isChallenge({ status, headers }: HttpReply): boolean {
  return status === 401 || (status === 403 && String(headers['www-authenticate']).includes('insufficient_scope'));
}
