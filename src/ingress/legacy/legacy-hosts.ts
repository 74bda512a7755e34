import { Counter } from 'prom-client';
import type { Bounds } from '../../config/schema/bounds.ts';
import type { Pipeline } from '../../gateway/pipeline/pipeline.ts';
import type { Caller } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { CANCELLED, INITIALIZED, LISTEN, MODERN_ONLY, REMOVED_METHODS, SESSION_ENDED } from '../../protocol/methods.ts';
import { LEGACY_VERSIONS } from '../../protocol/versions.ts';
import type { State } from '../../state/state.ts';
import { gauge } from '../../telemetry/metrics/gauges.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { Exchange } from '../http/exchange.ts';
import { Calls, errorResponse } from './calls.ts';
import { SESSION_HEADER, VERSION_HEADER } from './era.ts';
import { InputRequestRelay } from './input-request-relay.ts';
import { ControlRateLimit } from './session/control-rate-limit.ts';
import { initializeResult, readProfile } from './session/handshake.ts';
import { callOf, type HostSession, metaOf } from './session/session.ts';
import { SessionCache } from './session/session-cache.ts';
import { isReconnection } from './stream/reconnection.ts';
import { StreamRegistry } from './stream/stream-registry.ts';

export interface LegacyParts {
  readonly bounds: Bounds;
  readonly pipeline: Pipeline;
  readonly state: State;
  readonly telemetry: Telemetry;
}

/** Serves hosts of 2024-11-05 to 2025-11-25, so that the pipeline sees only modern calls. */
export class LegacyHosts {
  readonly sessions: SessionCache;
  private readonly pipeline: Pipeline;
  private readonly inputRequests: InputRequestRelay;
  private readonly calls: Calls;
  private readonly streams: StreamRegistry;
  private readonly opened: Counter;
  private readonly controlLimit = new ControlRateLimit();

  constructor({ bounds, pipeline, state, telemetry }: LegacyParts) {
    const sessions = new SessionCache(state, bounds.hostSession);
    const inputRequests = new InputRequestRelay(state, bounds);
    this.pipeline = pipeline;
    this.sessions = sessions;
    this.inputRequests = inputRequests;
    this.calls = new Calls(pipeline, inputRequests);
    this.streams = new StreamRegistry({ pipeline, sessions, state }, bounds.streamsPerCaller);
    this.opened = new Counter({
      name: 'portico_host_sessions_total',
      help: 'Sessions that legacy hosts have opened.',
      labelNames: ['version'],
      registers: [telemetry.registry],
    });
    gauge(
      telemetry.registry,
      'portico_waiting_calls',
      'Calls that wait for a legacy host to answer a mid-call request.',
      () => inputRequests.waitingCalls,
    );
  }

  /** `message` is absent for GET and DELETE. Rejects with what the request is to be refused for. */
  async serve(exchange: Exchange, caller: Caller, message: Message | undefined): Promise<void> {
    const { request, record } = exchange;
    if (message?.method === 'initialize') return void (await this.initialize(exchange, caller, message));
    const finding = this.sessions.find(sessionIdOf(exchange), caller.key, record.endpoint);
    const session = finding instanceof Promise ? await finding : finding;
    if (message) return this.serveInSession(exchange, session, message);
    if (request.method === 'DELETE') return this.end(exchange, session);
    return this.listen(exchange, caller, session, isReconnection(exchange));
  }

  async serveInSession(exchange: Exchange, session: HostSession, message: Message): Promise<void> {
    exchange.record.version = session.profile.version;
    if (message.isRequest) return this.cancellable(exchange, session, () => this.answer(exchange, session, message));
    await this.accept(exchange, session, message);
    exchange.finish(202);
  }

  /** Sends the session's notifications until the exchange is cancelled or the caller's token expires. */
  listen(exchange: Exchange, caller: Caller, session: HostSession, reopened: boolean): Promise<void> {
    exchange.record.version = session.profile.version;
    return this.cancellable(exchange, session, () => this.streams.serve(exchange, caller, session, reopened));
  }

  /** Runs work where `notifications/cancelled` and the end of the session can find it. */
  private async cancellable(exchange: Exchange, session: HostSession, work: () => Promise<void>): Promise<void> {
    if (exchange.cancellation.reason) throw exchange.cancellation.reason;
    const place = this.sessions.serving.add({ exchange, session });
    try {
      await work();
    } finally {
      this.sessions.serving.remove(place);
    }
  }

  /** Resolves with the session's id, if one was opened. The id is a header, so no heartbeat may go before it. */
  async initialize(exchange: Exchange, caller: Caller, request: Message): Promise<string | undefined> {
    const profile = readProfile(request, exchange.takesStreams);
    const { version } = profile;
    exchange.record.version = version;
    const discover = Message.request(request.id ?? 0, 'server/discover', { _meta: metaOf(profile) });
    const response = await this.pipeline
      .handle(callOf(exchange, undefined, discover))
      .catch((error: unknown) => errorResponse(exchange, error));
    if (!response.result) return void exchange.respond(response);
    const id = await this.sessions.open(caller.key, exchange.record.endpoint, profile);
    exchange.header(SESSION_HEADER, id);
    this.opened.inc({ version });
    exchange.respond(initializeResult(request.id, version, response.result));
    return id;
  }

  private answer(exchange: Exchange, session: HostSession, request: Message): Promise<void> {
    const { method } = request;
    if (REMOVED_METHODS.has(method)) return this.answerLocally(exchange, session, request);
    if (method === 'server/discover' || method === LISTEN || MODERN_ONLY.methods.test(method)) {
      return Promise.resolve(exchange.fail(new Fault('unknown_method', `Method not found: ${method}`), 200));
    }
    return this.calls.serve(exchange, session, request);
  }

  /** Answers the requests that 2026-07-28 removed, which reach no server. */
  private async answerLocally(
    exchange: Exchange,
    session: HostSession,
    { id, method, params }: Message,
  ): Promise<void> {
    this.controlLimit.spend(session.callerKey);
    if (method === 'logging/setLevel') await this.streams.setLevel(session, params);
    else if (method === 'resources/subscribe') await this.streams.subscribe(session, params);
    else if (method === 'resources/unsubscribe') await this.streams.unsubscribe(session, params);
    exchange.respond(Message.result(id, {}, 'ok'));
  }

  /** A notification, or an answer to a request of ours or of a server's. */
  private async accept(exchange: Exchange, session: HostSession, message: Message): Promise<void> {
    const { method, params } = message;
    if (method === INITIALIZED) return;
    if (message.isResponse && (await this.inputRequests.deliver(session.name, message))) return;
    this.controlLimit.spend(session.callerKey);
    if (method === CANCELLED) {
      const request = params?.get('requestId');
      if (request) await this.sessions.cancel(session, request);
      return;
    }
    await this.pipeline.deliver(callOf(exchange, session, message));
  }

  async end(exchange: Exchange, session: HostSession): Promise<void> {
    exchange.record.version = session.profile.version;
    // Servers must be notified even if the host does not wait for the answer.
    exchange.persistent = true;
    await this.sessions.end(session);
    await this.pipeline.deliver(callOf(exchange, session, Message.notification(SESSION_ENDED)));
    exchange.finish(204);
  }
}

function sessionIdOf({ request: { headers } }: Exchange): string {
  const id = headers[SESSION_HEADER];
  const version = headers[VERSION_HEADER];
  if (typeof id !== 'string')
    throw new Fault('invalid_request', 'Mcp-Session-Id is required. Send initialize to get one.');
  if (version === undefined || LEGACY_VERSIONS.includes(version as string)) return id;
  throw new Fault('invalid_request', 'MCP-Protocol-Version is not supported. Send the version that initialize agreed.');
}
