import { ServerError } from '../../catalog/server-error.ts';
import { Refusal } from '../../policy/refusal.ts';
import type { Call, Caller, CallRecord } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { CANCELLED, PROGRESS, ROOTS_CHANGED, SESSION_ENDED } from '../../protocol/methods.ts';
import type { Server } from '../../upstream/server.ts';
import type { View } from '../routing/view.ts';
import type { Views } from '../routing/view-cache.ts';
import { Context, runSteps, type Step } from './step.ts';

/** These only keep a session going, for calls that were authorized when they were made. They skip the steps. */
const SESSION_UPKEEP = new Set([CANCELLED, PROGRESS, ROOTS_CHANGED, SESSION_ENDED]);

/** The way in for every checked 2026-07-28 message. `index.ts` lists the steps that it then goes through. */
export class Pipeline {
  constructor(
    private readonly views: Views,
    private readonly steps: readonly Step[],
  ) {}

  /** Throws `not_found` unless the caller can see the endpoint. It comes first, so that no body is read in vain. */
  checkEndpoint(caller: Caller, name: string, record?: CallRecord): View {
    return this.views.require(caller, name, record);
  }

  /** Resolves with the response, which may be a server's error, or rejects with a fault. */
  async handle(call: Call): Promise<Message> {
    const { record, request } = call;
    const view = this.checkEndpoint(call.caller, call.endpoint, record);
    try {
      return await runSteps(this.steps, new Context(call, view));
    } catch (error) {
      if (error instanceof ServerError) return error.response.withId(request.id);
      if (error instanceof Refusal && request.method === 'tools/call')
        return Message.toolError(request.id, error.message);
      throw error;
    }
  }

  /**
   * Delivers a message that gets no response. What belongs to a host's session goes to every server that may hold a
   * part of that session. Anything else has an owner only on an endpoint with one server.
   */
  async deliver(call: Call): Promise<void> {
    const view = this.checkEndpoint(call.caller, call.endpoint, call.record);
    const { method, isResponse } = call.request;
    const { singleServer, servers } = view.endpoint;
    const throughSteps = (server: Server) => runSteps(this.steps, new Context(call, view, server));
    if (call.session === undefined) {
      // Ids are not unique among callers, so this could cancel another's call. Over HTTP, disconnecting cancels.
      if (singleServer && method !== CANCELLED) await throughSteps(singleServer);
      return;
    }
    // A server that rules have since hidden may still hold a session.
    const recipients = method === SESSION_ENDED ? [...servers.values()] : view.servers;
    const isUpkeep = isResponse || SESSION_UPKEEP.has(method);
    await Promise.allSettled(
      recipients.map((server) => (isUpkeep ? server.upstream.deliver(call) : throughSteps(server))),
    );
  }
}
