import type { Json } from '../../../json/json.ts';
import type { Call } from '../../../protocol/call.ts';
import { METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { EITHER_TYPE, encodeHeaderValue, JSON_TYPE } from '../../../protocol/http/headers.ts';
import type { SseEvent } from '../../../protocol/http/sse-reader.ts';
import type { Message } from '../../../protocol/message.ts';
import { MODERN_VERSION } from '../../../protocol/versions.ts';
import { isModern, looksLegacy, type Reconsider, successorOf } from '../../detection.ts';
import { badReply } from '../../faults.ts';
import { readServerMessage } from '../../server-message.ts';
import type { Upstream, UpstreamContext } from '../../upstream.ts';
import type { Address } from './address.ts';
import type { LoadBalancer } from './load-balancer.ts';
import type { HttpReply, HttpRequest } from './reply-reader.ts';
import { answeredAnother, carriesMessage, checkStatus, REFUSALS, responseIn } from './response.ts';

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
      if (!carriesMessage(event)) return undefined;
      const message = readServerMessage(event.data, this.context);
      if (message.isRequest) throw badReply(this.context.name, `sent a request, which ${MODERN_VERSION} forbids`);
      if (!message.isResponse) return call.notify(message);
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
    if (response.hasId(id)) return response;
    // An error that was raised before the request was read cannot name it.
    if (response.error) return response.withId(id);
    throw answeredAnother(this.context);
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

/** Headers are made for this hop from the message itself. Of the host's own, only `Mcp-Param-*` cross. */
function postOf(call: Call, onEvent?: HttpRequest['onEvent']): HttpRequest {
  const { request, cancellation, reservation } = call;
  const headers: Record<string, string> = {
    'content-type': JSON_TYPE,
    accept: EITHER_TYPE,
    'mcp-protocol-version': MODERN_VERSION,
    'mcp-method': request.method,
  };
  const { name } = request;
  if (name !== undefined) headers['mcp-name'] = encodeHeaderValue(name);
  Object.assign(headers, call.paramHeaders, call.credential);
  return { method: 'POST', headers, body: request.bytes, cancellation, reservation, onEvent };
}
