import type { Config } from '../../config/schema/config.ts';
import type { Caller } from '../../protocol/call.ts';
import type { Audit } from '../../telemetry/audit.ts';
import { refuse } from '../refusal.ts';
import { type ApprovalRequest, auditFieldsOf } from './approval-request.ts';
import { APPROVAL_PATH, type Approvals } from './approvals.ts';
import { type Attempt, requesterOf } from './proposal.ts';
import { APPROVAL_MS } from './tickets.ts';
import type { Webhook } from './webhook.ts';

const REPEAT = 'repeat the call with exactly the same arguments';

interface Parts {
  readonly approvals: Approvals;
  readonly webhook: Webhook;
  readonly audit: Audit;
  /** The config of the moment. */
  readonly config: () => Pick<Config, 'publicUrl' | 'approvals'>;
  /** Whether the caller could open a page of the gateway's as the same person. */
  readonly canSignIn: (caller: Caller) => boolean;
}

/** Puts calls to a person on the gateway's page, and tells the caller where each stands. */
export class PageRequests {
  constructor(private readonly parts: Parts) {}

  /** The id of the call's approval, if it has one. Throws if it was refused. */
  async approved(attempt: Attempt): Promise<string | undefined> {
    const request = await this.parts.approvals.decided(attempt.call.caller.key, attempt.digest);
    return request && this.idIfApproved(attempt, request);
  }

  /** The id of the call's approval. Until it has one, this throws an answer that carries the link. */
  async require(attempt: Attempt, formWasDismissed = false): Promise<string> {
    const { approvals, webhook, audit, config, canSignIn } = this.parts;
    const { call, rule, needs, proposal, digest } = attempt;
    if (needs.length === 0 && !canSignIn(call.caller)) {
      const advice = formWasDismissed ? 'Its form was dismissed. Answer it' : 'Use a host that supports elicitation';
      const message = `This call needs the user's approval. ${advice}, or ask the gateway's administrator for sign-in through auth.login, which allows approval in a browser.`;
      throw refuse(call.record, { decision: 'deny', rule }, message);
    }
    const settings = config().approvals;
    const ttlMs = needs.length > 0 ? settings.timeout : APPROVAL_MS;
    const draft = { digest, proposal, needs, requester: requesterOf(call), ttlMs };
    const { request, isNew } = await approvals.request(call.caller.key, draft);
    if (request.state !== 'waiting') return this.idIfApproved(attempt, request);

    const url = `${config().publicUrl}${APPROVAL_PATH}/${request.id}`;
    if (isNew && needs.length > 0) {
      audit.event('approval.requested', { requestId: call.record.requestId, ...auditFieldsOf(request) });
      if (settings.webhook) webhook.announce(settings.webhook, request, url);
    }
    const whom = settings.webhook ? 'The approvers are being told, and one of them can' : 'Ask one of its approvers to';
    const message =
      needs.length > 0
        ? `This call needs a second person's approval, and was not made. ${whom} open ${url} and approve it. Then ${REPEAT}.`
        : `This call needs the user's approval. Ask them to open ${url} and approve it, then ${REPEAT}.`;
    throw refuse(call.record, { decision: 'confirm', rule }, message, { data: { url } });
  }

  async spend(id: string): Promise<(() => Promise<void>) | undefined> {
    const { approvals } = this.parts;
    return (await approvals.spend(id)) ? () => approvals.refund(id) : undefined;
  }

  private async idIfApproved({ call, rule }: Attempt, { id, state, needs, answer }: ApprovalRequest): Promise<string> {
    if (state === 'approved') return id;
    // An agent that repeats the call must not pester the approvers. A person's own next call is a new request.
    const byApprover = needs.length > 0 && state === 'declined';
    await this.parts.approvals.reported(id, byApprover ? APPROVAL_MS : 0);
    const who = byApprover ? answer?.by : 'The user';
    const reason = answer?.reason ? ` Their reason: ${answer.reason}` : '';
    const message = `${who} did not approve this call: it was ${state}, so it was not made.${reason}`;
    throw refuse(call.record, { decision: 'declined', rule }, message);
  }
}
