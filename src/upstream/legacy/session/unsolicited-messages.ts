import type { Json } from '../../../json/json.ts';
import type { Call } from '../../../protocol/call.ts';
import { MAX_INPUT_REQUESTS } from '../../../protocol/input-requests.ts';
import { Message } from '../../../protocol/message.ts';
import { CANCELLED } from '../../../protocol/methods.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import type { Slow } from '../../connection/link.ts';
import { wantsLog } from '../../connection/log-level.ts';
import { type CallSession, type OpenCall, unanswered } from '../calls/open-call.ts';
import type { Listeners } from './listeners.ts';

const WAIT_MS = 60_000;
const MAX_WAITING = 64;
const MAX_WAITING_BYTES = 1024 * 1024;

/** The places in a session where a message can be sent to its host, or kept. */
interface Recipients extends CallSession {
  readonly calls: readonly OpenCall[];
  readonly listeners: Listeners;
  readonly reservation: ByteReservation;
}

/** A session's requests and log lines that name no call. They go out with an open call or on the host's stream, or are queued. */
export class UnsolicitedMessages {
  /** Called with each message that is queued. */
  onWaiting: ((message: Message) => void) | undefined;
  private readonly waiting = new Map<Message, NodeJS.Timeout>();
  private readonly onStream = new Map<Message, () => void>();

  constructor(private readonly session: Recipients) {}

  get messages(): Message[] {
    return [...this.waiting.keys()];
  }

  route(message: Message): Slow {
    const isAwaited = this.session.calls.filter((call) => call.isAwaited);
    if (isAwaited[0] && message.isRequest) return void isAwaited[0].ask(message);
    if (isAwaited[0]) return isAwaited.find(({ request }) => wantsLog(request, message))?.notify(message);
    const host = this.session.listeners.hostStream;
    if (!host) return void this.keep(message);
    if (message.isRequest) return this.askHost(host, message);
    return wantsLog(host.request, message) ? host.notify(message) : undefined;
  }

  /** A call or a stream has opened. */
  routeQueued(): void {
    if (this.waiting.size > 0) for (const message of this.take()) this.route(message);
  }

  take(): Message[] {
    return this.messages.filter((message) => this.remove(message));
  }

  /** The server no longer wants an answer. */
  withdraw(id: Json): void {
    for (const call of this.session.calls) call.withdraw(id);
    for (const message of this.messages) if (message.hasId(id)) this.remove(message);
    for (const [inputRequest, withdraw] of this.onStream) if (inputRequest.hasId(id)) withdraw();
  }

  close(): void {
    this.take();
    for (const withdraw of this.onStream.values()) withdraw();
  }

  private askHost(host: Call, inputRequest: Message): Slow {
    const { session } = this;
    if (this.onStream.size >= MAX_INPUT_REQUESTS) return void session.answer(unanswered(inputRequest));
    const { id, giveUp } = session.parking.expect(host, (reply) => {
      if (!this.onStream.delete(inputRequest)) return;
      session.answer(reply?.request.withId(inputRequest.id) ?? unanswered(inputRequest), reply?.credential);
    });
    this.onStream.set(inputRequest, () => {
      this.onStream.delete(inputRequest);
      giveUp();
      if (!host.cancellation.reason) host.notify(Message.notification(CANCELLED, { requestId: id }));
    });
    return host.notify(inputRequest.withId(id));
  }

  private keep(message: Message): void {
    this.session.reservation.hold(message.bytes.length);
    this.waiting.set(message, setTimeout(() => this.drop(message), WAIT_MS).unref());
    const bytes = () => this.messages.reduce((sum, each) => sum + each.bytes.length, 0);
    while (this.waiting.size > MAX_WAITING || (this.waiting.size > 1 && bytes() > MAX_WAITING_BYTES)) {
      this.drop(this.messages.find((each) => !each.isRequest) ?? (this.messages[0] as Message));
    }
    this.onWaiting?.(message);
  }

  private drop(message: Message): void {
    if (this.remove(message) && message.isRequest) this.session.answer(unanswered(message));
  }

  private remove(message: Message): boolean {
    clearTimeout(this.waiting.get(message));
    this.session.reservation.refund(message.bytes.length);
    return this.waiting.delete(message);
  }
}
