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

/** A session's requests and log lines that name no call. They ride on an open call or the host's stream, or wait. */
export class UnsolicitedMessages {
  /** Told of each message that starts to wait. */
  onWaiting: ((message: Message) => void) | undefined;
  private readonly waiting = new Map<Message, NodeJS.Timeout>();
  private readonly onStream = new Map<Message, () => void>();

  constructor(private readonly session: Recipients) {}

  get messages(): Message[] {
    return [...this.waiting.keys()];
  }

  offer(message: Message): Slow {
    const attended = this.session.calls.filter((call) => call.attended);
    if (attended[0] && message.isRequest) return void attended[0].ask(message);
    if (attended[0]) return attended.find(({ request }) => wantsLog(request, message))?.notify(message);
    const host = this.session.listeners.hostStream;
    if (!host) return void this.keep(message);
    if (message.isRequest) return this.askHost(host, message);
    return wantsLog(host.request, message) ? host.notify(message) : undefined;
  }

  /** A call or a stream has opened. */
  offerWaiting(): void {
    if (this.waiting.size > 0) for (const message of this.take()) this.offer(message);
  }

  take(): Message[] {
    return this.messages.filter((message) => this.remove(message));
  }

  /** The server no longer wants an answer. */
  withdraw(id: Json): void {
    for (const call of this.session.calls) call.withdraw(id);
    for (const message of this.messages) if (message.hasId(id)) this.remove(message);
    for (const [question, withdraw] of this.onStream) if (question.hasId(id)) withdraw();
  }

  close(): void {
    this.take();
    for (const withdraw of this.onStream.values()) withdraw();
  }

  private askHost(host: Call, question: Message): Slow {
    const { session } = this;
    if (this.onStream.size >= MAX_INPUT_REQUESTS) return void session.answer(unanswered(question));
    const { id, giveUp } = session.parking.expect(host, (reply) => {
      if (!this.onStream.delete(question)) return;
      session.answer(reply?.request.withId(question.id) ?? unanswered(question), reply?.credential);
    });
    this.onStream.set(question, () => {
      this.onStream.delete(question);
      giveUp();
      if (!host.cancellation.reason) host.notify(Message.notification(CANCELLED, { requestId: id }));
    });
    return host.notify(question.withId(id));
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
