import type { Catalog } from '../../catalog/catalog.ts';
import type { Lookups } from '../../catalog/fetch-budget.ts';
import { ServerError } from '../../catalog/server-error.ts';
import type { Policy } from '../../policy/policy.ts';
import { Refusal } from '../../policy/refusal.ts';
import type { Call, Caller, CallRecord } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import type { Answers } from '../methods/dispatch.ts';
import { read } from '../methods/read.ts';
import { CALL_TOOL, unwrap } from '../methods/search.ts';
import { exposeResponse } from '../routing/rewrite-names.ts';
import type { Router } from '../routing/router.ts';
import { isConnectTool, type View } from '../routing/view.ts';
import type { Views } from '../routing/view-cache.ts';
import { tell } from './notifications.ts';
import type { Seals } from './seals.ts';
import type { Mirroring } from './steps/param-headers.ts';
import type { Definitions } from './steps/require-listed.ts';

export interface PipelineParts {
  readonly views: Views;
  readonly answers: Answers;
  readonly router: Router;
  readonly definitions: Definitions;
  readonly policy: Policy;
  readonly seals: Seals;
  readonly mirroring: Mirroring;
  readonly catalog: Catalog;
  readonly lookups: Lookups;
}

/** The life of a call, from the moment it is a checked 2026-07-28 request until it has a response. */
export class Pipeline {
  constructor(private readonly parts: PipelineParts) {}

  /** Throws `not_found` unless the caller can see the endpoint. It comes first, so that no body is read in vain. */
  checkEndpoint(caller: Caller, name: string, record?: CallRecord): View {
    return this.parts.views.require(caller, name, record);
  }

  /** Resolves with the response, which may be a server's error, or rejects with a fault. */
  async handle(call: Call): Promise<Message> {
    const { answers } = this.parts;
    const { record, request } = call;
    const view = this.checkEndpoint(call.caller, call.endpoint, record);
    const callsTool = request.method === 'tools/call';
    record.server = view.endpoint.singleServer?.name;
    try {
      if (answers.covers(call, view)) return await answers.answer(call, view);
      const real = callsTool && view.endpoint.search && request.name === CALL_TOOL ? unwrap(call) : call;
      return real instanceof Message ? real : await this.forward(real, view);
    } catch (error) {
      if (error instanceof ServerError) return error.response.withId(request.id);
      if (error instanceof Refusal && callsTool) return Message.toolError(request.id, error.message);
      throw error;
    }
  }

  /** A call for one server. The steps that seldom wait are awaited only when they do. */
  private async forward(asked: Call, view: View): Promise<Message> {
    const { router, definitions, policy, seals, mirroring, lookups, catalog } = this.parts;

    // Whose is it?
    const routing = router.route(asked, view);
    const route = routing instanceof Promise ? await routing : routing;
    const { server, target } = route;
    asked.record.server = server.name;
    if (target.kind !== 'method') asked.record.name = target.name;

    // Does the caller see it, and may they call it like this?
    const finding = definitions.find(asked, view, route);
    const item = finding instanceof Promise ? await finding : finding;
    const confirm = isConnectTool(server, item)
      ? undefined
      : policy.rules?.enforce(route.call, target, item?.definition);
    if (item && server.entry.validateArguments) await policy.validator.check(route.call, item);
    const checking = mirroring.check(route);
    if (checking) await checking;

    // Does the person agree?
    const approval = confirm && (await policy.confirmation.obtain(route.call, target, confirm));
    if (approval instanceof Message) return approval;
    const opened = seals.openRequest(approval?.call ?? route.call, target);

    // Is there room?
    const admission = policy.limits.admit(opened, target);
    const release = admission instanceof Promise ? await admission : admission;
    lookups.admitted(asked.record);
    try {
      // To the server and back, past the guards.
      const screen = policy.guards.forCall(opened, target);
      const call = screen ? await screen.request() : opened;
      if (call.request !== opened.request) policy.rejudge(call, target, item?.definition, approval !== undefined);
      if (approval) await approval.spend();
      const onward = { server, target, call };
      const reply = await (target.method === 'resources/read'
        ? read(asked, view, onward, catalog)
        : mirroring.send(onward));
      const screened = screen ? await screen.response(reply) : reply;

      // Into the handles and names that the host knows.
      const sealed = seals.sealResponse(asked, target, screened);
      const response = view.endpoint.singleServer ? sealed : exposeResponse(target, sealed, asked.request.name);
      return approval ? await approval.carry(response) : response;
    } finally {
      release?.();
    }
  }

  /** Delivers a message that gets no response. */
  async deliver(call: Call): Promise<void> {
    await tell(call, this.checkEndpoint(call.caller, call.endpoint, call.record), this.parts);
  }
}
