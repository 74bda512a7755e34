import { isAmong } from '../../oauth-server/login/identity.ts';
import { type ApprovalRequest, type Approver, statusOf } from '../../policy/approvals/approval-request.ts';
import { APPROVAL_PATH, Approvals } from '../../policy/approvals/approvals.ts';
import { callerKey } from '../../protocol/call.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { listOwnApprovals } from '../schemas/portal.ts';
import type { PortalCallers } from './portal-callers.ts';

/** It only lists. A request is answered on its own page, which shows the arguments in full. */
export function approvalsRoute({ config, state, gateway }: AdminParts, callers: PortalCallers): Route {
  const approvals = new Approvals(state);

  const summaryOf = (request: ApprovalRequest) => {
    const { id, proposal, requester, answer } = request;
    return {
      url: `${config.publicUrl}${APPROVAL_PATH}/${id}`,
      server: proposal.server,
      name: proposal.name,
      requester: requester.email ?? requester.subject,
      host: requester.host,
      status: statusOf(request),
      createdAt: new Date(request.createdAt).toISOString(),
      expiresAt: new Date(request.expiresAt).toISOString(),
      answer,
    };
  };

  return route(listOwnApprovals, async (request) => {
    const person = await callers.person(request);
    const key = callerKey(person.issuer, person.subject);
    const approver: Approver = { ...person, key, isAmong: (people) => isAmong(people, person) };
    const [waiting, requests] = await Promise.all([
      approvals.waitingFor(approver, gateway.approvers()),
      approvals.madeBy(key),
    ]);
    return { waiting: waiting.map(summaryOf), requests: requests.map(summaryOf) };
  });
}
