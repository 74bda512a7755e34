import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Bounds } from '../../config/schema/bounds.ts';
import type { Json } from '../../json/json.ts';
import { join, toPieces } from '../../json/pieces.ts';
import type { Call, Caller, CallRecord, Notify } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { accepts, JSON_TYPE, SSE_TYPE } from '../../protocol/http/headers.ts';
import { HEARTBEAT, sseEvent } from '../../protocol/http/sse.ts';
import { Message } from '../../protocol/message.ts';
import { META } from '../../protocol/methods.ts';
import { withRequestId } from '../../protocol/request-id.ts';
import { Alarm } from '../../runtime/alarm.ts';
import type { ByteReservation } from '../../runtime/byte-budget.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { recordResponse } from '../../telemetry/record-message.ts';

/** JSON may begin with any amount of space, which keeps a connection alive for a host that takes no streams. */
const JSON_HEARTBEAT = Buffer.from(' ');
/** A response this large may not fit the socket's buffer, so it is budgeted and its reader is timed. */
const LARGE_RESPONSE = 16 * 1024;
/** How long a host may keep sending after a refusal. Closing at once would destroy the refusal before it is read. */
const LINGER_MS = 5000;

/** A host's HTTP request and its reply: plain JSON, or an event stream if anything is sent before the response. */
export class Exchange {
  /** Cancelled when the host disconnects. */
  readonly cancellation = new Cancellation();
  readonly takesStreams: boolean;
  readonly takesJson: boolean;
  /** The request's id, once it has been read. */
  id: Json | undefined;
  reservation: ByteReservation | undefined;
  /** The reply lasts until one side ends it, so a drain does not wait for it. */
  endless = false;
  /** The work continues if the host disconnects, and the exchange ends only when the work does. */
  persistent = false;
  /** The call cannot go on until the host sends something in another request. */
  waiting = false;
  /** Gives each event of the stream an id from now on. */
  nameEvent: ((last: boolean) => string) | undefined;
  /** The message was passed to the replica that holds the host's stream, which writes its audit record. */
  relayed = false;
  /** Present while the host is behind in reading. Resolves when it has caught up or gone. */
  drained: Promise<void> | undefined;
  private form: 'unstarted' | 'stream' | 'json' | 'ended' = 'unstarted';
  private heartbeat: Alarm | undefined;
  private onWorkFinished: (() => void) | undefined;

  constructor(
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    readonly record: CallRecord,
    private readonly bounds: Bounds,
  ) {
    const { accept } = request.headers;
    this.takesStreams = accepts(accept, SSE_TYPE);
    this.takesJson = accepts(accept, JSON_TYPE);
  }

  get streaming(): boolean {
    return this.form === 'stream';
  }

  /** The host has disconnected while the work is still running. */
  get disconnected(): boolean {
    return this.onWorkFinished !== undefined;
  }

  /** The call that carries a message into the pipeline, once the caller is known. */
  call(request: Message, { session, paramHeaders, notify }: Pick<Call, 'session' | 'paramHeaders' | 'notify'>): Call {
    const { record, cancellation } = this;
    const caller = record.caller as Caller;
    const reservation = this.reservation as ByteReservation;
    const { endpoint } = record;
    record.host ??= request.meta?.get(META.clientInfo)?.get('name')?.string;
    return {
      request,
      caller,
      endpoint,
      session,
      paramHeaders,
      credential: undefined,
      connection: undefined,
      cancellation,
      reservation,
      record,
      notify,
    };
  }

  header(name: string, value: string): void {
    this.record.headers.push(name, value);
  }

  /** From now on a quiet reply gets heartbeats, so that no load balancer cuts it. */
  keepAlive(): void {
    if (this.form === 'ended') return;
    this.heartbeat ??= new Alarm(this.bounds.heartbeat, () => this.beat());
  }

  /** Shows the host that the reply has begun and is alive. */
  beat(): void {
    if (this.form === 'ended') return;
    this.begin();
    this.write(this.streaming ? HEARTBEAT : JSON_HEARTBEAT);
  }

  /** Sends the headers of a reply whose length is not known. */
  begin(): void {
    if (this.form !== 'unstarted') return;
    this.form = this.takesStreams ? 'stream' : 'json';
    this.header('content-type', this.streaming ? SSE_TYPE : JSON_TYPE);
    this.header('cache-control', 'no-cache, no-transform');
    this.header('x-accel-buffering', 'no');
    this.response.writeHead(200, this.record.headers);
  }

  /** Sends SSE fields that are not a message, such as `retry`. Each line ends in a newline. */
  writeFields(lines: string): void {
    if (this.form === 'ended') return;
    this.begin();
    this.write(Buffer.from(`${lines}\n`));
  }

  /** A host that takes only JSON gets the response alone. */
  readonly notify: Notify = (message) => {
    if (!this.takesStreams) return undefined;
    this.begin();
    return this.streaming ? this.write(join(this.event(message, false))) : undefined;
  };

  /** `status` counts only if nothing has been sent yet. */
  respond(response: Message, status = 200): void {
    const { record } = this;
    if (this.form === 'ended') return;
    const message = this.noteResponse(response);
    if (status === 200 && !this.takesJson) this.begin();
    const body = this.streaming ? this.event(message, true) : message.pieces;
    const size = body.reduce((sum, piece) => sum + piece.length, 0);
    if (this.form === 'unstarted') {
      record.status = status;
      record.headers.push('content-type', JSON_TYPE, 'content-length', String(size));
    }
    if (record.status !== 200) record.outcome = 'http_error';
    if (size >= LARGE_RESPONSE) this.reservation?.hold(size);
    this.end(body, size);
  }

  /** Ends with no message: an accepted notification, or a stream that is complete. */
  finish(status: number): void {
    if (this.form === 'unstarted') {
      this.record.status = status;
      if (status !== 204) this.header('content-length', '0');
    }
    this.end();
  }

  fail(fault: Fault, status = fault.status): void {
    if (this.form === 'ended') return;
    this.record.errorKind = fault.kind;
    for (const [name, value] of Object.entries(fault.details.headers ?? {})) this.header(name, value);
    this.respond(Message.fault(this.id, fault), status);
    if (fault.kind === 'cancelled') this.record.outcome = 'cancelled';
  }

  /** Called when the reply is sent or the connection closes. Returns a promise if the work is still running. */
  closed(): Promise<void> | undefined {
    this.heartbeat?.clear();
    if (this.persistent && this.form !== 'ended') {
      return new Promise<void>((resolve) => (this.onWorkFinished = resolve)).then(() => this.reservation?.close());
    }
    this.reservation?.close();
    if (this.form === 'ended') return undefined;
    this.form = 'ended';
    this.record.outcome = this.endless ? 'ok' : 'cancelled';
    this.cancellation.cancel(new Fault('cancelled', 'The host disconnected.'));
    return undefined;
  }

  /** Records how the call ended, and returns the response as it is to be sent. */
  protected noteResponse(response: Message): Message {
    recordResponse(this.record, response);
    return withRequestId(response, this.record);
  }

  private event({ pieces }: Message, last: boolean): Buffer[] {
    return toPieces(sseEvent(pieces, this.nameEvent?.(last)));
  }

  private write(bytes: Buffer): Promise<void> | undefined {
    const { response } = this;
    if (this.disconnected) return undefined;
    this.heartbeat?.reset();
    if (response.write(bytes)) return undefined;
    this.drained ??= new Promise((resolve) => {
      const resume = () => {
        response.off('drain', resume).off('close', resume).setTimeout(0);
        this.drained = undefined;
        resolve();
      };
      response.on('drain', resume).on('close', resume).setTimeout(this.bounds.slowReader);
    });
    return this.drained;
  }

  private end(body: readonly Buffer[] = [], size = 0): void {
    const { request, response, record } = this;
    if (this.form === 'ended') return;
    if (this.form === 'unstarted') response.writeHead(record.status, record.headers);
    this.form = 'ended';
    this.heartbeat?.clear();
    this.onWorkFinished?.();
    if (this.disconnected) return;
    if (size >= LARGE_RESPONSE) {
      // With no listener for its timeout, Node destroys a socket that makes no progress.
      response.setTimeout(this.bounds.slowReader);
      for (const piece of body) response.write(piece);
      response.end();
    } else {
      // Node sends text in one piece with the headers. Latin-1 leaves every byte as it is.
      response.end(join(body).toString('latin1'), 'latin1');
    }
    if (!request.complete) setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
  }
}
