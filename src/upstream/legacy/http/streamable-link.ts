import { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { backoffMs } from '../../../runtime/backoff.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import { keepRunning } from '../../../runtime/retry.ts';
import { waitAtMost } from '../../../runtime/timeout.ts';
import type { Link, NumberedRequest, OutboundRequest, Receiver } from '../../connection/link.ts';
import { closedHere, Expired, forgotten, unreachable } from '../../faults.ts';
import { echoedNumber } from '../../server-message.ts';
import type { HttpReply } from '../../transports/http/reply-reader.ts';
import { answeredAnother, checkStatus, responseIn } from '../../transports/http/response.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { declaredList } from '../declared-list.ts';
import { EventStream } from './event-stream.ts';
import type { SessionClient } from './session-client.ts';

const MAX_FAILED_RESUMES = 5;
/** Some servers send a stream's headers only with its first event. */
const STREAM_OPEN_MS = 1000;
const DELETE_MS = 2000;
/** Statuses of a GET that are worth retrying: the token may be refreshed, or the server may drop an older stream. */
const RETRIED_STATUSES = [401, 403, 409, 429];

/** A session over Streamable HTTP (2025-03-26 to 2025-11-25). Each message is a POST. */
export class StreamableLink implements Link {
  readonly ended = new Cancellation();
  /** The server has shown that the session is over. */
  expired = false;
  /** The session has only just been opened, and its GET stream has not been tried. */
  isNew = false;
  /** When the GET stream last opened, on the clock of `performance.now()`. `Infinity` while it is closed. */
  listeningSince = Number.POSITIVE_INFINITY;
  private getStream: { ready: Promise<void>; stop: Cancellation } | undefined;
  /** Notifications and answers on their way. Leaving waits for them, so that a last cancellation arrives. */
  private readonly deliveries = new Set<Promise<unknown>>();
  private closing: Promise<void> | undefined;

  constructor(
    readonly client: SessionClient,
    private readonly receiver: Receiver,
    private readonly context: UpstreamContext,
  ) {}

  send(message: Message, numbered?: NumberedRequest): Promise<Message | undefined> {
    if (numbered) return this.exchange(message, numbered);
    const delivery: Promise<HttpReply> = this.client
      .deliver('POST', message)
      .finally(() => this.deliveries.delete(delivery));
    this.deliveries.add(delivery);
    return delivery.then((reply) => void checkStatus(reply, this.context));
  }

  /** Keeps the GET stream open, if the server has one. */
  openStream(): Promise<void> {
    if (this.getStream) return this.getStream.ready;
    const stop = new Cancellation();
    const opened = new Promise<void>((resolve) => this.keepStreamOpen(stop, resolve));
    this.getStream = { ready: waitAtMost(opened, STREAM_OPEN_MS), stop };
    return this.getStream.ready;
  }

  closeStream(): void {
    this.getStream?.stop.cancel();
    this.getStream = undefined;
  }

  close(): Promise<void> {
    return this.leave(true);
  }

  /** Requests that are under way go on: each has a connection, and an outcome, of its own. */
  leave(endSession: boolean): Promise<void> {
    if (this.closing) return this.closing;
    const { client } = this;
    const deletion = endSession && client.terms.id !== undefined ? client.deliver('DELETE') : Promise.resolve();
    this.closing = waitAtMost(Promise.allSettled([deletion, ...this.deliveries]), DELETE_MS).then(() =>
      client.reservation.close(),
    );
    this.closeStream();
    this.ended.cancel(closedHere(this.context.name));
    return this.closing;
  }

  private async exchange(request: Message, { outbound, id }: NumberedRequest): Promise<Message> {
    const { client, context } = this;
    const { terms, isInitializing } = client;
    const stream = new EventStream(this.receiver, context, outbound);
    let reply: HttpReply;
    try {
      reply = await client.post(request, stream, outbound);
    } catch (error) {
      if (!isOutage(error)) throw error;
      if (stream.lastEventId !== undefined) return this.resume(stream, outbound);
      // With only one address, the session may well be there when the server can be reached again.
      throw error.details.unsent && !isInitializing && context.entry.url?.[1] ? this.expire(error) : error;
    }
    const { status } = reply;
    if (isInitializing) client.adopt(status, reply.headers);
    else if (status >= 400 && (await client.isForgotten(reply, request.method))) {
      const expired = this.expire();
      // After a server error the call may have run, so only the next one gets a new session.
      if (status < 500 || outbound.request.isRepeatable) throw expired;
    }

    stream.retry = reply.retry;
    const isResumable = !stream.response && stream.lastEventId !== undefined;
    const response = isResumable
      ? await this.resume(stream, outbound)
      : (stream.response ?? responseIn(reply, context));
    if (echoedNumber(response.id) !== id && !response.error) throw answeredAnother(context);
    if (isInitializing) {
      terms.version = response.result?.get('protocolVersion')?.string;
      terms.list = declaredList(response.result?.get('capabilities'));
    }
    return response;
  }

  /** Transports, "Resumability and Redelivery". The call has started, so nothing here may lead to a second one. */
  private async resume(stream: EventStream, outbound: OutboundRequest): Promise<Message> {
    for (let failures = 0, idlePolls = 0; failures < MAX_FAILED_RESUMES; ) {
      const from = stream.lastEventId;
      await outbound.cancellation.sleep(Math.max(stream.retry ?? 0, backoffMs(idlePolls, 50, 1000)));
      const reply = await this.client
        .get(stream, outbound)
        .catch((error) => (isOutage(error) ? undefined : Promise.reject(error)));
      if (stream.response) return stream.response;
      if (reply && isFinal(reply)) break;
      idlePolls = stream.lastEventId === from ? idlePolls + 1 : 0;
      failures = idlePolls === 0 || (reply && !reply.body) ? 0 : failures + 1;
    }
    throw unreachable(this.context.name, 'The stream of a call could not be resumed.', false);
  }

  private keepStreamOpen(cancellation: Cancellation, onOpen: () => void): Promise<void> {
    const { client } = this;
    const stream = new EventStream(this.receiver, this.context);
    const listen = async () => {
      const { isNew } = this;
      this.isNew = false;
      const settle = (since: number) => {
        this.listeningSince = since;
        onOpen();
      };
      const reply = await client
        .get(stream, { cancellation, reservation: client.reservation }, () => settle(performance.now()))
        .finally(() => settle(Number.POSITIVE_INFINITY));
      if (!isFinal(reply)) return;
      // A server with no route for GET also says 404, and one that has just opened the session still knows it.
      const mayBeForgotten = reply.status !== 405 && !isNew;
      if (mayBeForgotten && (await client.isForgotten(reply))) this.expire();
      else if (stream.lastEventId === undefined) cancellation.cancel();
      stream.lastEventId = undefined;
    };
    const pause = (ms: number) => cancellation.sleep(Math.max(stream.retry ?? 0, ms));
    return keepRunning(listen, { cancellation, stableMs: STREAM_OPEN_MS, pause });
  }

  private expire(fault = forgotten(this.context.name)): Expired {
    this.expired = true;
    this.leave(false);
    return new Expired(fault);
  }
}

function isOutage(error: unknown): error is Fault {
  return error instanceof Fault && error.kind === 'server_unreachable';
}

/** The reply to a GET is no stream, and asking again will not make it one. */
function isFinal({ status, body }: HttpReply): boolean {
  return body !== undefined && status < 500 && !RETRIED_STATUSES.includes(status);
}
