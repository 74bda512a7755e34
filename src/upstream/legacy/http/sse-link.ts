import { Fault, METHOD_NOT_FOUND } from '../../../protocol/errors.ts';
import { EITHER_TYPE, JSON_TYPE, SSE_TYPE } from '../../../protocol/http/headers.ts';
import type { SseEvent } from '../../../protocol/http/sse-reader.ts';
import type { Message } from '../../../protocol/message.ts';
import { requestIdHeader } from '../../../protocol/request-id.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import type { Link, NumberedRequest, Receiver, Slow } from '../../connection/link.ts';
import { badReply, closedHere, Expired, forgotten, unreachable } from '../../faults.ts';
import { readServerMessage } from '../../server-message.ts';
import type { Address } from '../../transports/http/address.ts';
import { CookieJar } from '../../transports/http/cookie-jar.ts';
import { carriesMessage, checkStatus, findResponse, responseIn } from '../../transports/http/response.ts';
import { endsOf } from '../../transports/stdio/lines.ts';
import type { UpstreamContext } from '../../upstream.ts';

/** A session over HTTP+SSE (2024-11-05): one stream carries all that the server says, and names where to post. */
export class SseLink implements Link {
  readonly ended = new Cancellation();
  private readonly reservation: ByteReservation;
  private readonly cookies = new CookieJar();
  private endpoint: Promise<string> | undefined;

  constructor(
    private readonly receiver: Receiver,
    private readonly address: Address,
    owner: string,
    private readonly context: UpstreamContext,
  ) {
    this.reservation = context.budget.reservation(owner);
  }

  async send(message: Message, numbered?: NumberedRequest): Promise<Message | undefined> {
    const outbound = numbered?.outbound;
    this.endpoint ??= this.connect();
    const reply = await this.address.request({
      method: 'POST',
      path: await this.endpoint,
      headers: {
        'content-type': JSON_TYPE,
        accept: EITHER_TYPE,
        ...requestIdHeader(outbound?.record),
        ...(outbound?.credential ?? this.receiver.credential),
      },
      cookies: this.cookies,
      body: message.bytes,
      cancellation: outbound?.cancellation ?? this.ended,
      reservation: outbound?.reservation ?? this.reservation,
    });
    const refusal = reply.status >= 400 ? findResponse(reply, this.context) : undefined;
    if (reply.status === 404 && refusal?.errorCode !== METHOD_NOT_FOUND) {
      const reason = forgotten(this.context.name);
      // Of the requests that are open, only this one is known not to have run.
      this.receiver.fail(numbered?.id, new Expired(reason));
      this.end(reason);
    }
    return numbered && refusal ? responseIn(reply, this.context) : void checkStatus(reply, this.context);
  }

  async close(): Promise<void> {
    this.end(closedHere(this.context.name));
  }

  private connect(): Promise<string> {
    const { name } = this.context;
    return new Promise((resolve, reject) => {
      let named = false;
      const onEvent = (event: SseEvent): Slow => {
        if (event.type !== 'endpoint') return carriesMessage(event) ? this.read(event.data) : undefined;
        resolve(this.pathOf(event.data.toString()));
        named = true;
        return undefined;
      };
      const headers = { accept: SSE_TYPE, ...this.receiver.credential };
      const { cookies, ended, reservation } = this;
      ended.on(reject);
      this.address
        .request({ method: 'GET', headers, cookies, cancellation: ended, reservation, onEvent })
        .then((reply) => {
          checkStatus(reply, this.context);
          if (named) throw unreachable(name, 'The stream ended.', false);
          throw badReply(name, 'named no SSE endpoint', { response: { status: reply.status } });
        })
        .catch((error) => this.end(Fault.from(error)));
    });
  }

  /** An endpoint on another origin is refused, since posting there would give our credential to a third party. */
  private pathOf(endpoint: string): string {
    const path = this.address.pathOf(endpoint.trim());
    if (path !== undefined) return path;
    throw badReply(this.context.name, 'named an SSE endpoint on another origin', {
      cause: URL.parse(endpoint)?.origin,
    });
  }

  private read(data: Buffer): Slow {
    try {
      return this.receiver.receive(readServerMessage(data, this.context));
    } catch (err) {
      if (this.receiver.discard(endsOf(data), Fault.from(err))) return undefined;
      return void this.context.telemetry.log.debug({ server: this.context.name, err }, 'An event was skipped.');
    }
  }

  private end(reason: Fault): void {
    this.receiver.failAll(reason);
    this.ended.cancel(reason);
    this.reservation.close();
  }
}
