import type { Pipeline } from '../../gateway/pipeline/pipeline.ts';
import type { Json } from '../../json/json.ts';
import { type Call, capabilitiesOf, ignore } from '../../protocol/call.ts';
import { Fault, statusOfCode } from '../../protocol/errors.ts';
import { MAX_INPUT_REQUESTS } from '../../protocol/input-requests.ts';
import { Message } from '../../protocol/message.ts';
import { CANCELLED } from '../../protocol/methods.ts';
import { backoffMs } from '../../runtime/backoff.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { randomId } from '../../state/keys.ts';
import type { Exchange } from '../http/exchange.ts';
import type { InputRequestRelay } from './input-request-relay.ts';
import { callOf, type HostSession } from './session/session.ts';
import { CancelledByHost } from './session/session-cache.ts';
import { inviteResumption } from './stream/resumption.ts';
import { toInputRequest } from './translate/input-requests.ts';
import { lowerResponse } from './translate/responses.ts';

const MAX_ROUNDS = 100;
const PAUSE_MS = { first: 100, max: 5000 };

/** Runs a legacy host's request through the pipeline, and retries it with the host's answers as a modern host would. */
export class Calls {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly inputRequests: InputRequestRelay,
  ) {}

  async serve(exchange: Exchange, session: HostSession, request: Message): Promise<void> {
    const call = callOf(exchange, session, session.lift(request, exchange.takesStreams));
    // Streamable HTTP (2025): a disconnection is not a cancellation. Only a tool has effects that could be cut short.
    exchange.persistent = request.method === 'tools/call';
    exchange.keepAlive();
    let response: Message;
    try {
      response = await this.pipeline.handle(call);
      if (response.outcome === 'input_required')
        response = await this.runInputRounds(exchange, session, call, response);
    } catch (error) {
      if (call.cancellation.reason instanceof CancelledByHost && exchange.takesStreams) return endUnanswered(exchange);
      response = errorResponse(exchange, error);
    }
    exchange.respond(lowerResponse(response, request, session.profile.version));
  }

  private async runInputRounds(
    exchange: Exchange,
    session: HostSession,
    first: Call,
    firstResponse: Message,
  ): Promise<Message> {
    let [call, response] = [first, firstResponse];
    for (let round = 1; response.outcome === 'input_required'; round++) {
      const result = response.result as Json;
      const answers = await this.collectInput(exchange, session, call, result, round).catch((error: unknown) => {
        this.giveUp(call, Fault.from(error));
        throw error;
      });
      call = { ...first, request: retryOf(first.request, answers, result.get('requestState')) };
      response = await this.pipeline.handle(call);
    }
    return response;
  }

  /** Resolves with the host's answers. A result with no input requests only asks for a retry, after a pause. */
  private async collectInput(exchange: Exchange, session: HostSession, call: Call, result: Json, round: number) {
    const requests = result.get('inputRequests')?.members ?? [];
    if (round > MAX_ROUNDS || requests.length > MAX_INPUT_REQUESTS) {
      const limit = `${MAX_ROUNDS} rounds of ${MAX_INPUT_REQUESTS} requests`;
      throw new Fault('server_bad_reply', `The server firstResponse for more input than the limit of ${limit}.`);
    }
    if (requests.length === 0) {
      exchange.begin();
      return void (await call.cancellation.sleep(backoffMs(round, PAUSE_MS.first, PAUSE_MS.max)));
    }
    if (exchange.disconnected) throw new Fault('cancelled', 'The host disconnected.');
    const lowered = requests.map((each) => toInputRequest(each, session.profile.version, capabilitiesOf(call)));
    inviteResumption(exchange);
    const { persistent } = exchange;
    Object.assign(exchange, { persistent: false, waiting: true });
    try {
      return await this.inputRequests.ask(call, lowered);
    } finally {
      Object.assign(exchange, { persistent, waiting: false });
    }
  }

  /** Cancels the call at its server, which may be holding it open for a retry that will not come. */
  private giveUp(call: Call, { message }: Fault): void {
    const request = Message.notification(CANCELLED, { requestId: call.request.id, reason: message });
    const reservation = call.reservation.sibling();
    this.pipeline
      .deliver({ ...call, request, reservation, cancellation: new Cancellation(), notify: ignore })
      .catch(() => {})
      .finally(() => reservation.close());
  }
}

/** A retry is a request of its own, so it needs a new id. */
function retryOf(request: Message, inputResponses: object | undefined, requestState: Json | undefined): Message {
  const params = request.params as Json;
  return request.edit((splice) => {
    splice.set(request.json, 'id', randomId());
    for (const [key, value] of Object.entries({ inputResponses, requestState })) {
      if (value === undefined) splice.remove(params, key);
      else splice.set(params, key, value);
    }
  });
}

/**
 * The errors that have a status only in 2026-07-28 go out on 200, since 404 would tell the host that its session has
 * ended. Any other fault is thrown on, to be refused as it is for every host.
 */
export function errorResponse(exchange: Exchange, error: unknown): Message {
  const fault = Fault.from(error);
  if (fault.kind !== 'invalid_params' && statusOfCode(fault.code) === 200) throw fault;
  exchange.record.errorKind = fault.kind;
  return Message.fault(exchange.id, fault);
}

function endUnanswered(exchange: Exchange): void {
  exchange.record.outcome = 'cancelled';
  exchange.begin();
  exchange.finish(200);
}
