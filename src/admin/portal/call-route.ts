import { CONNECTIONS_PATH } from '../../credentials/sources/oauth/urls.ts';
import { readable } from '../../json/canonical.ts';
import { Json } from '../../json/json.ts';
import { APPROVAL_PATH } from '../../policy/approvals/approvals.ts';
import { type Call, CallRecord, ownCall, ownRequest } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { readHostMessage } from '../../protocol/host-message.ts';
import { Message } from '../../protocol/message.ts';
import { MODERN_VERSION } from '../../protocol/versions.ts';
import { recordMessage, recordResponse } from '../../telemetry/record-message.ts';
import { RequestIds } from '../../telemetry/request-ids.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { callOwnTool } from '../schemas/portal.ts';
import type { PortalCallers, Request } from './portal-callers.ts';

/** A page cannot lay out much more than this. */
const MAX_SHOWN_LENGTH = 200_000;

/**
 * Tries a tool through the whole pipeline. The portal declares no capabilities, so a call that needs an approval or an
 * account is answered with a link to the gateway's page for that.
 */
export function callRoute({ config, auth, gateway, budget, telemetry }: AdminParts, callers: PortalCallers): Route {
  const ids = new RequestIds();
  const running = new Set<Call>();
  auth.revocations.onRevoked(() => {
    for (const { caller, cancellation } of running) {
      if (auth.revocations.matches(caller)) cancellation.cancel(new Fault('denied', 'Your access was revoked.'));
    }
  });

  /** As a host does, it asks once for the scopes that a rule wants. The person is here, so no consent page is needed. */
  async function handle(call: Call, request: Request): Promise<Message> {
    try {
      return await gateway.pipeline.handle(call);
    } catch (error) {
      if (!(error instanceof Fault && error.details.scopes)) throw error;
      const caller = await callers.caller(request, error.details.scopes);
      if (caller === call.caller) throw new Fault('forbidden', 'This call needs scopes that you cannot be granted.');
      return gateway.pipeline.handle({ ...call, caller });
    }
  }

  async function run(call: Call, request: Request): Promise<Message> {
    const { record, cancellation, reservation } = call;
    const leave = () => cancellation.cancel();
    request.reply.raw.once('close', leave);
    running.add(call);
    recordMessage(record, call.request, {}, telemetry);
    const response = await handle(call, request).catch((error) => {
      const fault = Fault.from(error);
      telemetry.fault(fault, record);
      record.errorKind = fault.kind;
      return Message.fault(call.request.id, fault);
    });
    request.reply.raw.off('close', leave);
    running.delete(call);
    reservation.close();
    recordResponse(record, response);
    if (cancellation.reason?.kind === 'cancelled') record.outcome = 'cancelled';
    telemetry.callEnded(record);
    return response;
  }

  return route(callOwnTool, async (request) => {
    const { server: endpoint, name, arguments: text } = request.body;
    const message = ownRequest('tools/call', { name, arguments: objectIn(text) });
    const asked = readHostMessage(message.bytes, config.bounds.nesting);
    const caller = await callers.caller(request);
    const record = new CallRecord(ids.next(), request.reply.request.ip, endpoint);
    Object.assign(record, { caller, version: MODERN_VERSION });
    const call = {
      ...ownCall(asked, budget.reservation(caller.key)),
      caller,
      endpoint,
      record,
      paramHeaders: undefined,
    };
    return { requestId: record.requestId, ...describe(await run(call, request), record, config.publicUrl) };
  });
}

function objectIn(text: string): Json {
  try {
    const value = Json.read(Buffer.from(text));
    if (value.isObject) return value;
  } catch {}
  throw new ApiError(400, '"arguments" must be the text of a JSON object.');
}

function describe(response: Message, record: CallRecord, publicUrl: string) {
  const { result, error } = response;
  const blocks = (result?.get('content')?.items ?? []).map((block) => ({
    type: block.get('type')?.string ?? '',
    text: (block.get('resource') ?? block).get('text')?.string,
  }));
  const content = error ? [{ type: 'text', text: error.get('message')?.string }] : blocks;
  // Only the gateway's own words are searched, so that a server cannot have its link shown as the gateway's.
  const words = (response.isOwnError && response.errorText?.string?.split(' ')) || [];
  const page = (path: string) => words.find((word) => word.startsWith(`${publicUrl}${path}/`));
  const approval = record.decision === 'confirm' ? page(APPROVAL_PATH) : undefined;
  const account = record.errorKind === 'not_connected' ? page(CONNECTIONS_PATH) : undefined;
  const ending = response.outcome === 'ok' ? 'ok' : 'failed';
  return {
    outcome: approval ? 'needs_approval' : account ? 'needs_account' : ending,
    link: approval ?? account,
    content: content.map(({ type, text }) => ({ type, text: text && cut(text) })),
    response: cut(readable(result ?? error ?? response.json)),
  } as const;
}

function cut(text: string): string {
  return text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}\n… (too long to show in full)` : text;
}
