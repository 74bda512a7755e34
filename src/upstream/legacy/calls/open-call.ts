import type { Json } from '../../../json/json.ts';
import type { Call, Caller, CallRecord, HeaderFields } from '../../../protocol/call.ts';
import { Fault, INTERNAL_ERROR } from '../../../protocol/errors.ts';
import { lacking, MAX_INPUT_REQUESTS } from '../../../protocol/input-requests.ts';
import { Message } from '../../../protocol/message.ts';
import { LOG, META, PROGRESS } from '../../../protocol/methods.ts';
import { inputRequired } from '../../../protocol/results.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import type { OutboundRequest, Slow } from '../../connection/link.ts';
import { wantsLog } from '../../connection/log-level.ts';
import { answerOf, inputRequestOf, lift, missingCapability } from '../translation.ts';
import type { ParkedCalls } from './parked-calls.ts';

/** Requests that a server makes together arrive one by one. Waiting this long puts them in one round. */
const GATHER_MS = 20;
/** Of the notifications that come while a call is parked, the latest are kept for the retry. */
const MAX_MISSED = 64;
const MAX_MISSED_LENGTH = 16 * 1024;

/** One request of the host's: the first, or a retry that brings answers. */
interface Round {
  readonly call: Call;
  readonly resolve: (response: Message) => void;
  readonly reject: (fault: Fault) => void;
}

/** What a call needs of the session that it runs in. */
export interface CallSession {
  readonly parking: ParkedCalls;
  /** Sends the server the answer to one of its requests. */
  answer(answer: Message, credential?: HeaderFields, onFailure?: (error: unknown) => void): void;
  /** The host has retried a parked call. */
  resumed(): void;
}

export function unanswered(inputRequest: Message): Message {
  return Message.error(inputRequest.id, INTERNAL_ERROR, 'The host did not answer.');
}

/** One call at a legacy server. It is sent once, and stays open while the host answers its input requests. */
export class OpenCall implements OutboundRequest {
  request: Message;
  credential: HeaderFields | undefined;
  readonly caller: Caller;
  readonly record: CallRecord;
  readonly reservation: ByteReservation;
  readonly cancellation = new Cancellation();
  readonly openedAt = performance.now();
  private round: Round | undefined;
  private inputRequests: Map<string, Message> | undefined;
  private missed: Message[] | undefined;
  private asked = 0;
  private gathering: NodeJS.Timeout | undefined;
  private outcome: Message | Fault | undefined;
  private missing: object | undefined;

  constructor(
    call: Call,
    private readonly session: CallSession,
  ) {
    this.request = call.request;
    this.credential = call.credential;
    this.caller = call.caller;
    this.record = call.record;
    this.reservation = call.reservation.sibling();
  }

  /** Whether a host's request is waiting for this call, which is otherwise parked. */
  get isAwaited(): boolean {
    return this.round !== undefined;
  }

  /** Resolves with the response, or with `input_required` when the call has been parked. */
  respondTo(call: Call): Promise<Message> {
    this.request = call.request;
    this.credential = call.credential;
    return new Promise((resolve, reject) => {
      this.round = { call, resolve, reject };
      call.cancellation.on(this.abandon);
      if (this.missed) this.catchUp(this.missed.splice(0));
      this.advance();
    });
  }

  notify(message: Message): Slow {
    if (message.method === LOG && !wantsLog(this.request, message)) return undefined;
    return this.round ? this.round.call.notify(message) : void this.keep(message);
  }

  ask(inputRequest: Message): void {
    this.inputRequests ??= new Map();
    if (this.inputRequests.size >= MAX_INPUT_REQUESTS) return void this.session.answer(unanswered(inputRequest));
    this.reservation.hold(inputRequest.bytes.length);
    this.inputRequests.set(`${inputRequest.method.split('/')[0]}-${++this.asked}`, inputRequest);
    this.advance();
  }

  withdraw(id: Json): void {
    for (const [key, inputRequest] of this.inputRequests ?? [])
      if (inputRequest.hasId(id)) this.inputRequests?.delete(key);
  }

  /** The server was refused a request. It may do without, so that is reported only if the call then fails. */
  noteRefused({ method, params }: Message): void {
    this.missing ??= lacking(this.request.meta?.get(META.capabilities), method, params);
  }

  finish(outcome: Message | Fault): void {
    this.outcome = outcome;
    if (outcome instanceof Fault) this.dropInputRequests();
    else if (!this.round) this.reservation.hold(outcome.bytes.length);
    this.advance();
  }

  private keep(message: Message): void {
    if (message.bytes.length > MAX_MISSED_LENGTH) return;
    this.missed ??= [];
    this.reservation.hold(message.bytes.length);
    if (this.missed.push(message) > MAX_MISSED) this.reservation.refund(this.missed.shift()?.bytes.length ?? 0);
  }

  /** A retry has a progress token of its own, or none. */
  private catchUp(missed: Message[]): void {
    const token = this.request.meta?.get('progressToken');
    for (const message of missed) {
      this.reservation.refund(message.bytes.length);
      if (message.method !== PROGRESS) this.notify(message);
      else if (token) this.notify(message.edit((splice) => splice.set(message.params as Json, 'progressToken', token)));
    }
  }

  private advance(): void {
    if (!this.round) return;
    if (this.inputRequests?.size) {
      this.gathering ??= setTimeout(() => this.park(), GATHER_MS);
      return;
    }
    const { outcome, missing } = this;
    if (!outcome) return;
    this.reservation.close();
    const round = this.endRound();
    if (outcome instanceof Fault) round?.reject(outcome);
    else if (missing && outcome.error) round?.reject(missingCapability(missing));
    else round?.resolve(lift(outcome, this.request, round.call.session));
  }

  private park(): void {
    this.gathering = undefined;
    if (!this.inputRequests?.size || !this.round) return void this.advance();
    const takesError = this.round.call.session !== undefined;
    const asked = [...this.inputRequests].map(([key, each]) => [key, inputRequestOf(each, takesError)]);
    const requestState = this.session.parking.park(this.round.call, (retry) => this.resume(retry), this.abandon);
    this.endRound()?.resolve(inputRequired(this.request.id, Object.fromEntries(asked), requestState));
  }

  /** What the retry leaves unanswered is asked again. */
  private resume(call: Call): Promise<Message> {
    for (const answer of call.request.params?.get('inputResponses')?.members ?? []) {
      const inputRequest = this.inputRequests?.get(answer.key);
      if (!inputRequest || !answer.isObject) continue;
      this.inputRequests?.delete(answer.key);
      this.reservation.refund(inputRequest.bytes.length);
      this.session.answer(answerOf(inputRequest, answer), call.credential, (cause) => this.undelivered(cause));
    }
    const response = this.respondTo(call);
    this.session.resumed();
    return response;
  }

  /** The server would wait for that answer, and the host for the server. */
  private undelivered(cause: unknown): void {
    const message = 'The server could not be given the answer. Check the effect of the call before repeating it.';
    if (!this.outcome) this.abandon(new Fault('outcome_unknown', message, { cause }));
  }

  private readonly abandon = (reason = new Fault('cancelled', 'The host never answered.')): void => {
    this.cancellation.cancel(reason);
    this.finish(reason);
    this.reservation.close();
  };

  private dropInputRequests(): void {
    for (const inputRequest of this.inputRequests?.values() ?? []) this.session.answer(unanswered(inputRequest));
    this.inputRequests = undefined;
  }

  private endRound(): Round | undefined {
    const { round } = this;
    this.round = undefined;
    round?.call.cancellation.off(this.abandon);
    clearTimeout(this.gathering);
    return round;
  }
}
