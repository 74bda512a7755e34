import type { People } from '../../config/schema/sign-in.ts';
import type { Caller, Target } from '../../protocol/call.ts';

/** What a person is asked to approve. */
export interface Proposal extends Pick<Target, 'server' | 'kind' | 'name'> {
  /** The server's own words about the tool or prompt. */
  readonly description: string | undefined;
  /** As canonical JSON. */
  readonly arguments: string;
  /** What the tool's schema supplies for arguments that are left out, one on each line. */
  readonly defaults: string | undefined;
  /** The `message` of each rule that asks. */
  readonly message: string | undefined;
}

/** Whose call it is. */
export interface Requester extends Pick<Caller, 'key' | 'issuer' | 'subject' | 'email' | 'client' | 'machine'> {
  /** What else their token calls them. By these they are recognised when they sign in through another issuer. */
  readonly aliases: readonly string[];
  /** The name that the host registered under, or else what it calls itself. */
  readonly host: string | undefined;
}

/** A signed-in person who looks at a request. */
export interface Approver extends Pick<Caller, 'key' | 'subject'> {
  readonly email?: string | undefined;
  isAmong(people: People): boolean;
}

export interface Answer {
  readonly by: string;
  readonly at: number;
  readonly reason?: string | undefined;
}

/** A rule's demand that one of its `approvers` agrees. */
export interface Need {
  readonly rule: string;
  readonly approvers: People;
  approved?: Answer;
}

export interface NewRequest {
  /** Names the caller, the client, the target, the arguments and the approvers. */
  readonly digest: string;
  readonly proposal: Proposal;
  readonly requester: Requester;
  /** Empty when the caller approves it themselves. */
  readonly needs: readonly Need[];
  /** How long it waits for an answer, and how long an answer then holds. */
  readonly ttlMs: number;
}

/** One call that was put to a person on the gateway's page. Times are in milliseconds since the epoch. */
export interface ApprovalRequest extends NewRequest {
  readonly id: string;
  readonly createdAt: number;
  expiresAt: number;
  state: 'waiting' | 'approved' | 'declined' | 'withdrawn' | 'used';
  /** The answer that ended the waiting. */
  answer?: Answer;
  usedAt?: number;
}

export function isOpen(request: ApprovalRequest): boolean {
  return (request.state === 'waiting' || request.state === 'approved') && request.expiresAt > Date.now();
}

export function statusOf(request: ApprovalRequest): ApprovalRequest['state'] | 'expired' {
  const { state } = request;
  return (state === 'waiting' || state === 'approved') && !isOpen(request) ? 'expired' : state;
}

/** Whether the person has a say. Where a rule names approvers, the caller never does, even as one of them. */
export function mayDecide({ needs, requester }: ApprovalRequest, person: Approver): boolean {
  if (needs.length === 0) return requester.key === person.key;
  return !isRequester(requester, person) && needs.some(({ approvers }) => person.isAmong(approvers));
}

export function needsApprovalFrom(request: ApprovalRequest, person: Approver): boolean {
  if (statusOf(request) !== 'waiting' || !mayDecide(request, person)) return false;
  return request.needs.length === 0 || request.needs.some((need) => !need.approved && person.isAmong(need.approvers));
}

/** Applies a person's answer, and says whether it changed anything. A caller may withdraw what others are asked. */
export function decide(request: ApprovalRequest, person: Approver, approves: boolean, reason?: string): boolean {
  const answer = { by: person.email ?? person.subject, at: Date.now(), reason };
  const withdraws = !approves && request.needs.length > 0 && request.requester.key === person.key;
  if (!(withdraws ? isOpen(request) : needsApprovalFrom(request, person))) return false;
  if (approves) {
    for (const need of request.needs) if (person.isAmong(need.approvers)) need.approved ??= answer;
    if (request.needs.some((need) => !need.approved)) return true;
  }
  request.state = approves ? 'approved' : withdraws ? 'withdrawn' : 'declined';
  request.answer = answer;
  request.expiresAt = answer.at + request.ttlMs;
  return true;
}

/** How audit events name a request. */
export function auditFieldsOf({ id, requester, proposal }: ApprovalRequest) {
  const { issuer, subject, email, client } = requester;
  return { approval: id, caller: { issuer, subject, email, client }, server: proposal.server, name: proposal.name };
}

function isRequester({ key, aliases }: Requester, person: Approver): boolean {
  return (
    key === person.key || [person.subject, person.email].some((name) => name && aliases.includes(name.toLowerCase()))
  );
}
