import { PATHS } from '../oauth-server/paths.ts';
import type { Person } from '../oauth-server/sign-in.ts';
import { type Content, type Html, html } from '../pages/html.ts';
import { actions, csrfField, type Page, row } from '../pages/page.ts';
import {
  type ApprovalRequest,
  type Approver,
  isOpen,
  type Need,
  needsApprovalFrom,
  statusOf,
} from '../policy/approvals/approval-request.ts';
import { shownArguments } from '../policy/approvals/proposal.ts';

export const MAX_REASON_LENGTH = 500;

/** A registered client's id carries its metadata, and is far too long to read. */
const MAX_CLIENT_LENGTH = 80;
const TITLES = {
  waiting: 'Waiting for approval',
  approved: 'Approved',
  used: 'Approved and run',
  declined: 'Declined',
  withdrawn: 'Withdrawn',
  expired: 'Expired',
};
const TIME = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short', timeZone: 'UTC' });
const RELATIVE = new Intl.RelativeTimeFormat('en');

/** One request: a form for whoever has to answer it, and otherwise where it stands. */
export function requestPage(request: ApprovalRequest, person: Person, approver: Approver): Page {
  if (needsApprovalFrom(request, approver)) {
    const { message } = request.proposal;
    const warning = message !== undefined && html`<p class="warning">${message}</p>`;
    return { title: 'Approve this call?', body: html`${warning}${details(request)}${answerForm(request, person)}` };
  }
  const isOwn = request.requester.key === person.key;
  const mayWithdraw = isOwn && request.needs.length > 0 && isOpen(request);
  const withdraw = html`<form method="post" class="actions">${csrfField(person)}
<button name="answer" value="decline">Withdraw the request</button></form>`;
  const body = html`<p role="status">${outcome(request, isOwn)}</p>${details(request)}${mayWithdraw && withdraw}`;
  return { title: TITLES[statusOf(request)], body };
}

/** It does not say whether the request exists, which is no business of someone who has no say in it. */
export function missingRequestPage({ name }: Person, publicUrl: string, next: string): Page {
  const otherAccount = `${publicUrl}${PATHS.login}?${new URLSearchParams({ next, account: 'other' })}`;
  const body = html`<p>This link is more than a day out of date, or ${name} is not someone who can approve the call.</p>
<p>If it is your call, repeat it to get a new link.</p>
${actions([['Use another account', otherAccount]])}`;
  return { status: 404, title: 'Nothing to approve', body };
}

function outcome(request: ApprovalRequest, isOwn: boolean): Html {
  const { answer, usedAt = 0, expiresAt } = request;
  const answered = (verb: string) => answer && html`${answer.by} ${verb} it ${when(answer.at)}.`;
  const repeat = isOwn
    ? 'Go back to your assistant and ask it to repeat the call.'
    : 'The caller now has to repeat the call.';
  switch (statusOf(request)) {
    case 'waiting':
      return html`${isOwn ? 'Someone else has to approve this call. Send an approver the address of this page.' : 'You have approved it, and it needs one more approval.'}`;
    case 'approved':
      return html`${answered('approved')} ${repeat} It will run once, with exactly these arguments.`;
    case 'used':
      return html`${answered('approved')} The call was sent to the server ${when(usedAt)}.`;
    case 'expired':
      return html`${answered('approved') ?? 'No one answered in time.'} It expired ${when(expiresAt)}, and the call did not run. Repeating the call makes a new request.`;
    default:
      return html`${answered(request.state === 'declined' ? 'declined' : 'withdrew')} The call did not run.`;
  }
}

function details(request: ApprovalRequest): Html {
  const { proposal, requester, needs, answer } = request;
  const { server, kind, name, description, defaults } = proposal;
  const client = (requester.client?.length ?? 0) > MAX_CLIENT_LENGTH ? undefined : requester.client;
  const host = requester.host ?? client;
  return html`<dl>
${answer?.reason !== undefined && row('Reason', answer.reason)}
${row('Server', server)}
${row(kind.charAt(0).toUpperCase() + kind.slice(1), html`<code>${name}</code>`, description && `The server says: ${description}`)}
${row('Asked by', requester.email ?? requester.subject, requester.machine && 'A machine, with no person behind it.')}
${host !== undefined && row('Host', host, host !== client && client)}
${needs.map((need) => row('Approvers', approversOf(need), need.approved && html`${need.approved.by} approved it.`))}
${row('Asked', when(request.createdAt))}
${isOpen(request) && row('Expires', when(request.expiresAt))}
</dl>
<h2>Arguments</h2>
<pre>${shownArguments(proposal)}</pre>
${defaults !== undefined && html`<h2>Defaults for what it leaves out</h2><pre>${defaults}</pre>`}`;
}

function answerForm({ needs }: ApprovalRequest, person: Person): Html {
  const isOthers = needs.length > 0;
  const reason = html`<p><label>If you decline, a reason for the caller
<input name="reason" maxlength="${MAX_REASON_LENGTH}" autocomplete="off"></label></p>`;
  // Enter in a field presses the form's first button, which must not approve.
  return html`<form method="post">
${csrfField(person)}
${isOthers && html`<button hidden name="answer" value="decline"></button>${reason}`}
<small>${isOthers ? `You answer as ${person.name}.` : 'Approve only if you asked for this.'} The approval is for one call with exactly these arguments.</small>
<div class="actions">
<button class="primary" name="answer" value="approve">Approve</button>
<button name="answer" value="decline">Decline</button>
</div>
</form>`;
}

function approversOf({ approvers: { emails = [], groups = [], roles = [], domains = [] } }: Need): Content {
  const named = (kind: string, names: string[]) => names.map((name) => `${kind} ${name}`);
  return [...emails, ...named('group', groups), ...named('role', roles), ...named('anyone at', domains)].join(', ');
}

/** The page runs no script, so it cannot know the reader's time zone. How long ago it was needs none. */
function when(at: number): Html {
  const minutes = Math.round((at - Date.now()) / 60_000);
  const apart =
    Math.abs(minutes) < 120 ? RELATIVE.format(minutes, 'minute') : RELATIVE.format(Math.round(minutes / 60), 'hour');
  const relative = minutes !== 0 ? apart : at > Date.now() ? 'in a moment' : 'just now';
  return html`<time datetime="${new Date(at).toISOString()}">${relative} (${TIME.format(at)} UTC)</time>`;
}
