import type { Json } from '../../../json/json.ts';
import type { Call, Notify } from '../../../protocol/call.ts';
import { METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { EITHER_TYPE, encodeHeaderValue, JSON_TYPE } from '../../../protocol/http/headers.ts';
import type { SseEvent } from '../../../protocol/http/sse-reader.ts';
import type { Message } from '../../../protocol/message.ts';
import { LOG, PROGRESS } from '../../../protocol/methods.ts';
import { requestIdHeader } from '../../../protocol/request-id.ts';
import { MODERN_VERSION } from '../../../protocol/versions.ts';
import { wantsLog } from '../../connection/log-level.ts';
import { isModern, looksLegacy, type Reconsider, successorOf } from '../../detection.ts';
import { badReply } from '../../faults.ts';
import { repairResponse } from '../../repair-response.ts';
import { echoes } from '../../server-message.ts';
import type { Upstream, UpstreamContext } from '../../upstream.ts';
import type { Address } from './address.ts';
import type { LoadBalancer } from './load-balancer.ts';
import type { HttpReply, HttpRequest } from './reply-reader.ts';
import { answeredAnother, checkStatus, messageIn, REFUSALS, responseIn } from './response.ts';

/** A 2026-07-28 server over Streamable HTTP: each call is one POST. */
export class ModernHttp implements Upstream {
  readonly perCaller = false;
  readonly detected = { era: 'modern', transport: 'http' } as const;

  constructor(
    private readonly addresses: LoadBalancer,
    private readonly context: UpstreamContext,
    private readonly reconsider?: Reconsider,
  ) {}

  send(call: Call): Promise<Message> {
    return this.addresses.use(call.request.isRepeatable, (address) => this.post(address, call));
  }

  /** What concerns a host's session means nothing to a server that has none. */
  async deliver(call: Call): Promise<void> {
    if (call.session !== undefined) return;
    checkStatus(await this.addresses.use(false, (address) => address.request(postOf(call))), this.context);
  }

  async idle(): Promise<void> {}

  close(): Promise<void> {
    return this.addresses.close();
  }

  private async post(address: Address, call: Call): Promise<Message> {
    let streamed: Message | undefined;
    const onEvent = (event: SseEvent) => {
      const message = messageIn(event, this.context);
      if (!message || message.method === 'ping') return undefined;
      if (message.isRequest) throw badReply(this.context.name, `sent a request, which ${MODERN_VERSION} forbids`);
      if (!message.isResponse) return notify(call, message);
      streamed = message;
      return 'done';
    };
    const reply = await address.request(postOf(call, onEvent));
    if (this.refusesEra(reply)) {
      const successor = await successorOf(this, call, this.reconsider);
      if (successor) return successor.send(call);
    }
    const response = streamed ?? responseIn(reply, this.context);
    if (looksLegacy(response, call.request)) {
      const successor = await successorOf(this, call, this.reconsider);
      if (successor) return successor.send(call);
    }
    const id = call.request.id as Json;
    // An error that was raised before the request was read cannot name it.
    if (!echoes(response.id, id) && !response.error) throw answeredAnother(this.context);
    return repairResponse(response.id?.spelledAs(id) ? response : response.withId(id), call, 'modern');
  }

  /** Whether the server turned the request away unread, and not as a modern one would. */
  private refusesEra(reply: HttpReply): boolean {
    if (!REFUSALS.has(reply.status)) return false;
    try {
      const response = responseIn(reply, this.context);
      return !isModern(response) && !(reply.status === 404 && response.errorCode === METHOD_NOT_FOUND);
    } catch {
      return true;
    }
  }
}

/** A host gets only the log lines and the progress that its request asked for. */
function notify(call: Call, notification: Message): ReturnType<Notify> {
  const { method, params } = notification;
  if (method === LOG && !wantsLog(call.request, notification)) return undefined;
  if (method !== PROGRESS) return call.notify(notification);
  const [echoed, sent] = [params?.get('progressToken'), call.request.meta?.get('progressToken')];
  if (!echoed || !sent || !echoes(echoed, sent)) return undefined;
  return call.notify(
    echoed.spelledAs(sent) ? notification : notification.edit((splice) => splice.replace(echoed, sent)),
  );
}

/** Headers are made for this hop from the message itself. Of the host's own, only `Mcp-Param-*` cross. */
function postOf(call: Call, onEvent?: HttpRequest['onEvent']): HttpRequest {
  const { request, cancellation, reservation, nameParam } = call;
  const headers: Record<string, string> = {
    'content-type': JSON_TYPE,
    accept: EITHER_TYPE,
    'mcp-protocol-version': MODERN_VERSION,
    'mcp-method': request.method,
  };
  const name = request.name ?? (nameParam === undefined ? undefined : request.params?.get(nameParam)?.string);
  if (name !== undefined) headers['mcp-name'] = encodeHeaderValue(name);
  Object.assign(headers, requestIdHeader(call.record), call.paramHeaders, call.credential);
  return { method: 'POST', headers, body: request.bytes, cancellation, reservation, onEvent };
}
