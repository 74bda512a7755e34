import type { IncomingHttpHeaders } from 'node:http';
import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import type { HeaderFields } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import { mediaType, SSE_TYPE } from '../../../protocol/http/headers.ts';
import { type SseEvent, SseReader } from '../../../protocol/http/sse-reader.ts';
import { BodyBuffer } from '../../../runtime/body-buffer.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { badReply, noRoom, oversized, unreachable } from '../../faults.ts';
import type { UpstreamContext } from '../../upstream.ts';
import type { CookieJar } from './cookie-jar.ts';

export interface HttpRequest {
  readonly method: string;
  /** Another path on the same origin. */
  readonly path?: string;
  /** Names are in lower case. */
  readonly headers: HeaderFields;
  readonly body?: Buffer;
  /** Sent with the request, and updated from its reply. */
  readonly cookies?: CookieJar | undefined;
  readonly cancellation: Cancellation;
  readonly reservation: ByteReservation;
  /** The reply is an event stream, and its events come next. */
  onStream?(status: number, headers: IncomingHttpHeaders): void;
  /** A promise pauses the stream until it resolves, and `done` says that nothing more is wanted. It may throw. */
  onEvent?(event: SseEvent): Promise<void> | 'done' | undefined;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Absent for an event stream. */
  readonly body: Buffer | undefined;
  /** The reconnection delay that an event stream asked for. */
  readonly retry: number | undefined;
}

type Pausable = Pick<Dispatcher.DispatchController, 'pause' | 'resume'>;

const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** A stream that ends by itself leaves its connection fit for reuse, so it gets this long to do so. */
const LINGER_MS = 1000;
/** How long an event may wait for its closing blank line. */
const UNTERMINATED_MS = 250;

/** Reads one HTTP reply within the size limit and the byte budget: a whole body, or events as they come. */
export class ReplyReader implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;
  private status = 0;
  private headers: IncomingHttpHeaders = {};
  private body: BodyBuffer | undefined;
  private held = 0;
  private events: SseReader | undefined;
  private decoder: Transform | undefined;
  private settled = false;
  private linger: NodeJS.Timeout | undefined;
  private unterminated: NodeJS.Timeout | undefined;

  constructor(
    private readonly request: HttpRequest,
    private readonly context: UpstreamContext,
    private readonly resolve: (reply: HttpReply) => void,
    private readonly reject: (fault: Fault) => void,
  ) {
    request.cancellation.on(this.fail);
  }

  /** undici calls this once it has a connection, just before it writes. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.settled) controller.abort(new Error('The request was cancelled before it was sent.'));
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    this.status = status;
    this.headers = headers;
    this.request.cookies?.read(headers);
    const encoding = headers['content-encoding'];
    const hasBody =
      this.request.method !== 'HEAD' && status !== 204 && status !== 304 && headers['content-length'] !== '0';
    if (encoding && encoding !== 'identity' && hasBody) this.decode(String(encoding).toLowerCase(), controller);
    const redirected = status >= 300 && status < 400;
    if (this.request.onEvent && !redirected && mediaType(headers['content-type']) === SSE_TYPE) {
      this.events = new SseReader();
      this.request.onStream?.(status, headers);
    } else {
      const length = Number(headers['content-length']);
      const { name, bounds } = this.context;
      if (hasBody && length > bounds.serverMessage) this.fail(oversized(name, bounds.serverMessage));
      else this.body = new BodyBuffer(this.decoder ? Number.NaN : length);
    }
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.settled) return;
    if (!this.decoder) this.read(chunk, controller);
    else if (!this.decoder.write(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    clearTimeout(this.linger);
    if (this.decoder) this.decoder.end();
    else this.end();
  }

  onResponseError(_: unknown, error: Error): void {
    clearTimeout(this.linger);
    if (this.settled) return;
    this.fail(error instanceof Fault ? error : unreachable(this.context.name, error, this.controller === undefined));
  }

  private decode(encoding: string, controller: Dispatcher.DispatchController): void {
    const undecodable = (cause: unknown) =>
      this.fail(badReply(this.context.name, 'sent a compressed reply that cannot be decoded', { cause }));
    const decoder = DECODERS.get(encoding)?.();
    if (!decoder) undecodable(encoding);
    this.decoder = decoder
      ?.on('data', (chunk: Buffer) => this.read(chunk, decoder))
      .on('drain', () => controller.resume())
      .on('end', () => this.end())
      .on('error', undecodable);
  }

  private read(chunk: Buffer, source: Pausable): void {
    try {
      this.hold(this.held + chunk.length);
      if (this.events) this.dispatch(this.events.read(chunk), source);
      else this.body?.add(chunk);
      clearTimeout(this.unterminated);
      if (this.events?.pending && !this.settled) this.unterminated = setTimeout(() => this.flush(), UNTERMINATED_MS);
    } catch (error) {
      this.fail(Fault.from(error));
    }
  }

  private flush(): void {
    try {
      if (this.events?.pending && !this.settled) this.dispatch(this.events.flush());
    } catch (error) {
      this.fail(Fault.from(error));
    }
  }

  private dispatch(events: SseEvent[], source?: Pausable): void {
    let slow: Promise<void> | undefined;
    for (const event of events) {
      const verdict = this.request.onEvent?.(event);
      if (verdict === 'done') {
        this.leave();
        return;
      }
      slow = verdict ?? slow;
    }
    this.hold(this.events?.pending ?? 0);
    if (!slow || !source) return;
    source.pause();
    slow.then(() => source.resume());
  }

  private hold(bytes: number): void {
    const { name, bounds } = this.context;
    if (bytes > bounds.serverMessage) throw oversized(name, bounds.serverMessage);
    try {
      this.request.reservation.chargeReply(bytes - this.held, bytes);
    } catch (cause) {
      throw noRoom(name, cause);
    }
    this.held = bytes;
  }

  private leave(): void {
    this.linger = setTimeout(() => this.controller?.abort(new Error('The stream outlived its response.')), LINGER_MS);
    this.finish();
  }

  private end(): void {
    this.flush();
    clearTimeout(this.linger);
    this.finish();
  }

  private finish(): void {
    if (!this.settle()) return;
    const { status, headers, body, events } = this;
    this.resolve({ status, headers, body: body?.take(), retry: events?.retry });
  }

  private readonly fail = (fault: Fault): void => {
    if (!this.settle()) return;
    this.controller?.abort(fault);
    this.reject(fault);
  };

  /** From here on, whoever keeps the reply accounts for its bytes. */
  private settle(): boolean {
    if (this.settled) return false;
    this.settled = true;
    clearTimeout(this.unterminated);
    this.request.cancellation.off(this.fail);
    this.request.reservation.refund(this.held);
    this.decoder?.destroy();
    return true;
  }
}
