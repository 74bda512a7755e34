import type { IncomingHttpHeaders } from 'node:http';
import { METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { EITHER_TYPE, JSON_TYPE, SSE_TYPE } from '../../../protocol/http/headers.ts';
import { Message } from '../../../protocol/message.ts';
import { requestIdHeader } from '../../../protocol/request-id.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import { OWN_REQUEST_MS, withTimeout } from '../../../runtime/timeout.ts';
import { randomId } from '../../../state/keys.ts';
import type { OutboundRequest, Receiver } from '../../connection/link.ts';
import type { Address } from '../../transports/http/address.ts';
import type { CookieJar } from '../../transports/http/cookie-jar.ts';
import type { HttpReply, HttpRequest } from '../../transports/http/reply-reader.ts';
import { findResponse, REFUSALS } from '../../transports/http/response.ts';
import type { UpstreamContext } from '../../upstream.ts';
import type { EventStream } from './event-stream.ts';

/** What the handshake settled, which later requests of the session need. */
export interface SessionTerms {
  id?: string | undefined;
  version?: string | undefined;
  /** The method of a list that the server declared. */
  list?: string | undefined;
}

/** How servers explain a lost session when they use a status that means something else, such as 401 or 503. */
const UNKNOWN_SESSION = /session[ _-]?id|mcp[ _-]session|session not found/i;

type Sender = Pick<OutboundRequest, 'cancellation' | 'reservation'> & Partial<Pick<OutboundRequest, 'credential'>>;

/** Makes the HTTP requests of one Streamable HTTP session, all to the address that opened it. */
export class SessionClient {
  constructor(
    readonly address: Address,
    readonly terms: SessionTerms,
    public cookies: CookieJar | undefined,
    readonly reservation: ByteReservation,
    private readonly receiver: Receiver,
    private readonly context: UpstreamContext,
  ) {}

  get isInitializing(): boolean {
    return this.terms.version === undefined;
  }

  readonly adopt = (_: number, headers: IncomingHttpHeaders): void => {
    this.terms.id = headers['mcp-session-id']?.toString();
  };

  post({ bytes: body }: Message, { onEvent }: EventStream, outbound: OutboundRequest): Promise<HttpReply> {
    const { cancellation, reservation } = outbound;
    const headers = this.headers(
      { accept: EITHER_TYPE, 'content-type': JSON_TYPE, ...requestIdHeader(outbound.record) },
      outbound,
    );
    // The server may ask something on the handshake's own stream, and the answer must name the session.
    const onStream = this.isInitializing ? this.adopt : undefined;
    const { cookies } = this;
    return this.address.request({
      method: 'POST',
      headers,
      cookies,
      body,
      cancellation,
      reservation,
      onEvent,
      onStream,
    });
  }

  /** Opens the session's own stream, or picks `stream` up where it broke off. */
  async get(stream: EventStream, sender: Sender, onStream?: () => void): Promise<HttpReply> {
    const { cancellation, reservation } = sender;
    const { lastEventId, onEvent } = stream;
    const headers = this.headers({ accept: SSE_TYPE, ...(lastEventId && { 'last-event-id': lastEventId }) }, sender);
    const { cookies } = this;
    const reply = await this.address.request({
      method: 'GET',
      headers,
      cookies,
      cancellation,
      reservation,
      onEvent,
      onStream,
    });
    stream.retry = reply.retry ?? stream.retry;
    return reply;
  }

  /** A request that belongs to no call, and of whose reply only the status is wanted. */
  deliver(method: HttpRequest['method'], message?: Message): Promise<HttpReply> {
    const headers = this.headers({ accept: EITHER_TYPE, ...(message && { 'content-type': JSON_TYPE }) });
    const request = {
      method,
      headers,
      cookies: this.cookies,
      body: message?.bytes,
      reservation: this.reservation,
      onEvent: () => 'done' as const,
    };
    return withTimeout(this.context.name, OWN_REQUEST_MS, (cancellation) =>
      this.address.request({ ...request, cancellation }),
    );
  }

  /**
   * Whether a refusal means that the server has forgotten the session. Servers give the same statuses to a bad request
   * and to a method that they lack, `ping` included, so the session is over only if a declared list is refused too.
   */
  async isForgotten(refusal: HttpReply, method?: string): Promise<boolean> {
    if (!this.isRefusal(refusal)) return false;
    const saysSo = refusal.status === 404 && this.terms.id !== undefined;
    if (saysSo && method === 'tools/call' && !findResponse(refusal, this.context)) return true;
    const refuses = (probe: string) =>
      this.deliver('POST', Message.request(randomId(), probe)).then((reply) => this.isRefusal(reply));
    try {
      return (method === 'ping' || (await refuses('ping'))) && (await refuses(this.terms.list ?? 'tools/list'));
    } catch {
      return saysSo;
    }
  }

  private isRefusal(reply: HttpReply): boolean {
    const { status, body } = reply;
    if (REFUSALS.has(status)) return findResponse(reply, this.context)?.errorCode !== METHOD_NOT_FOUND;
    if (status < 400 || this.terms.id === undefined) return false;
    return status === 410 || UNKNOWN_SESSION.test(body?.toString('latin1', 0, 1024) ?? '');
  }

  private headers(headers: Record<string, string>, sender?: Sender): Record<string, string> {
    const { id, version } = this.terms;
    if (id !== undefined) headers['mcp-session-id'] = id;
    if (version !== undefined) headers['mcp-protocol-version'] = version;
    return Object.assign(headers, sender?.credential ?? this.receiver.credential);
  }
}
