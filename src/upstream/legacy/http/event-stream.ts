import type { SseEvent } from '../../../protocol/http/sse-reader.ts';
import type { Message } from '../../../protocol/message.ts';
import type { OutboundRequest, Receiver, Slow } from '../../connection/link.ts';
import { messageIn } from '../../transports/http/response.ts';
import type { UpstreamContext } from '../../upstream.ts';

/** One stream of a Streamable HTTP session, which may take several connections: a request's, or the GET stream. */
export class EventStream {
  lastEventId: string | undefined;
  /** The wait before reconnecting that the server asked for. */
  retry: number | undefined;
  response: Message | undefined;

  constructor(
    private readonly receiver: Receiver,
    private readonly context: UpstreamContext,
    private readonly outbound?: OutboundRequest,
  ) {}

  readonly onEvent = (event: SseEvent): Slow | 'done' => {
    if (event.id) this.lastEventId = event.id;
    const message = messageIn(event, this.context);
    if (!message) return undefined;
    if (!message.isResponse || !this.outbound) return this.receiver.receive(message, this.outbound);
    this.response = message;
    return 'done';
  };
}
