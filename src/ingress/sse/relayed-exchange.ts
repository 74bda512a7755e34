import type { Bounds } from '../../config/schema/bounds.ts';
import type { CallRecord, Notify } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { Exchange } from '../http/exchange.ts';

/** A message from an HTTP+SSE host, on the replica that holds its stream. Its reply is written to that stream. */
export class RelayedExchange extends Exchange {
  /** Resolves when the stream has taken the response, if it could not at once. */
  flushed: Promise<void> | undefined;
  private answered = false;

  constructor(
    private readonly stream: Exchange,
    record: CallRecord,
    bounds: Bounds,
  ) {
    super(stream.request, stream.response, record, bounds);
  }

  override readonly notify: Notify = (message) => (this.answered ? undefined : this.stream.notify(message));

  /** A notification that fails has no response, so only its audit record tells of it. */
  override respond(response: Message): void {
    if (this.answered) return;
    const message = this.noteResponse(response);
    if (this.id) this.flushed = this.notify(message);
    if (this.flushed) this.reservation?.hold(message.bytes.length);
    this.answered = true;
  }

  override finish(): void {
    this.answered = true;
  }

  // The stream has its own headers, heartbeats and reconnection.
  override begin(): void {}
  override beat(): void {}
  override keepAlive(): void {}
  override writeFields(): void {}
}
