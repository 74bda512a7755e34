import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Auth } from '../auth/auth.ts';
import { pathOf, type Transport } from '../auth/resources.ts';
import type { Bounds } from '../config/schema/bounds.ts';
import type { Pipeline } from '../gateway/pipeline/pipeline.ts';
import { type Call, CallRecord } from '../protocol/call.ts';
import { Fault, statusOfCode } from '../protocol/errors.ts';
import { checkId, checkShape, readHostMessage } from '../protocol/host-message.ts';
import { JSON_TYPE, SSE_TYPE } from '../protocol/http/headers.ts';
import type { Message } from '../protocol/message.ts';
import { isStream } from '../protocol/methods.ts';
import { MODERN_VERSION } from '../protocol/versions.ts';
import { afterReads } from '../runtime/after-reads.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { State } from '../state/state.ts';
import { recordMessage } from '../telemetry/record-message.ts';
import { RequestIds } from '../telemetry/request-ids.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { checkEnvelope, nameParamOf, paramHeadersOf } from './envelope.ts';
import { readBody } from './http/body.ts';
import { Exchange } from './http/exchange.ts';
import type { InFlight } from './http/in-flight.ts';
import type { LoadShedding } from './http/load-shedding.ts';
import { EXPOSED_HEADERS, type OriginGuard } from './http/origin.ts';
import { isLegacy } from './legacy/era.ts';
import { LegacyHosts } from './legacy/legacy-hosts.ts';
import { SseHosts } from './sse/sse-hosts.ts';

export interface EndpointParts {
  readonly publicUrl: string;
  readonly bounds: Bounds;
  readonly origins: OriginGuard;
  readonly shedding: LoadShedding;
  readonly inFlight: InFlight;
  readonly auth: Auth;
  readonly pipeline: Pipeline;
  readonly budget: ByteBudget;
  readonly state: State;
  readonly telemetry: Telemetry;
}

/** Checks a host's HTTP request to an MCP endpoint, runs it through the pipeline, and sends the response. */
export class McpEndpoint {
  private readonly legacy: LegacyHosts;
  private readonly sse: SseHosts;
  private readonly ids = new RequestIds();

  constructor(private readonly parts: EndpointParts) {
    this.legacy = new LegacyHosts(parts);
    this.sse = new SseHosts({ ...parts, legacy: this.legacy }, parts.publicUrl);
  }

  /** Unless the request is shed, it ends in one audit record. */
  accept(
    request: IncomingMessage,
    response: ServerResponse,
    transport: Transport,
    endpoint: string,
    address: string,
  ): void {
    const { bounds, shedding, inFlight } = this.parts;
    if (shedding.refuses(response)) return;
    const exchange = new Exchange(request, response, new CallRecord(this.ids.next(), address, endpoint), bounds);
    inFlight.track(exchange);
    afterReads(() => this.serve(exchange, transport));
  }

  /** Never rejects. */
  private async serve(exchange: Exchange, transport: Transport): Promise<void> {
    const { bounds, auth, pipeline, budget } = this.parts;
    const { request, record } = exchange;
    const { endpoint, address } = record;
    try {
      this.checkOrigin(exchange);
      const verdict = auth.authenticate(request.headers.authorization, endpoint, address);
      const caller = verdict instanceof Promise ? await verdict : verdict;
      record.caller = caller;
      if (exchange.cancellation.reason) return;
      pipeline.checkEndpoint(caller, endpoint, record);
      exchange.reservation = budget.reservation(caller.key);
      const body =
        request.method === 'POST'
          ? await readBody(request, bounds.requestBody, exchange.reservation, exchange.cancellation)
          : undefined;
      if (transport === 'sse') return await this.sse.serve(exchange, caller, body);
      const message = body && this.read(exchange, body);
      if (isLegacy(request, message)) return await this.legacy.serve(exchange, caller, message);
      if (!message) {
        const advice = `Send MCP messages with POST. A host that speaks only HTTP+SSE connects to ${pathOf(endpoint, 'sse')}.`;
        throw new Fault('method_not_allowed', advice, { headers: { allow: 'POST, OPTIONS' } });
      }

      const call = this.modernCall(exchange, message);
      if (!message.isRequest) {
        await pipeline.deliver(call);
        return exchange.finish(202);
      }
      exchange.keepAlive();
      const answer = await pipeline.handle(call);
      exchange.respond(answer, statusOfCode(answer.errorCode));
    } catch (error) {
      const fault = Fault.from(error);
      this.refuse(exchange, transport === 'sse' ? this.sse.withOwnMetadata(fault, endpoint) : fault);
    }
  }

  private checkOrigin(exchange: Exchange): void {
    const { origins } = this.parts;
    const { request, record } = exchange;
    const { origin } = request.headers;
    exchange.header('x-request-id', record.requestId);
    origins.checkHost(request.headers);
    origins.checkOrigin(request.headers);
    if (origin !== undefined) {
      exchange.header('access-control-allow-origin', origin);
      exchange.header('access-control-expose-headers', EXPOSED_HEADERS);
      exchange.header('vary', 'Origin');
    }
  }

  private read(exchange: Exchange, body: Buffer): Message {
    const { record, request } = exchange;
    const message = readHostMessage(body, this.parts.bounds.nesting);
    exchange.id = message.id;
    checkShape(message);
    recordMessage(record, message, request.headers, this.parts.telemetry);
    checkId(message);
    if (message.isRequest && !exchange.takesJson && !exchange.takesStreams) {
      throw new Fault('not_acceptable', `Accept must allow ${JSON_TYPE} or ${SSE_TYPE}.`);
    }
    return message;
  }

  private modernCall(exchange: Exchange, message: Message): Call {
    const { request, record, notify } = exchange;
    checkEnvelope(message, request.headers);
    record.version = MODERN_VERSION;
    exchange.endless = isStream(message.method);
    if (exchange.endless && !exchange.takesStreams) {
      throw new Fault('not_acceptable', `${message.method} is a stream, so Accept must allow ${SSE_TYPE}.`);
    }
    const call = exchange.call(message, { session: undefined, paramHeaders: paramHeadersOf(request.headers), notify });
    const nameParam = nameParamOf(message, request.headers);
    return nameParam === undefined ? call : { ...call, nameParam };
  }

  private refuse(exchange: Exchange, fault: Fault): void {
    const { auth, shedding, telemetry } = this.parts;
    const { record } = exchange;
    const { scopes } = fault.details;
    telemetry.fault(fault, record);
    if (fault.kind === 'server_busy') shedding.noteServerBusy();
    if (scopes) exchange.header('www-authenticate', auth.challenge(record.endpoint, scopes));
    // With no id there is no JSON-RPC error to rely on, so the status has to say that the message was not accepted.
    exchange.fail(fault, fault.status === 200 && !exchange.id ? 502 : fault.status);
  }
}
