import { Json } from '../../json/json.ts';
import { type Call, capabilitiesOf, type Target } from '../../protocol/call.ts';
import { ELICIT, lacking } from '../../protocol/input-requests.ts';
import type { Message } from '../../protocol/message.ts';
import { inputRequired } from '../../protocol/results.ts';
import type { Keys } from '../../state/keys.ts';
import { note, refuse } from '../refusal.ts';
import type { Rule } from '../rules/candidates.ts';
import { answerToForm, formFor } from './form.ts';
import { HeldApproval, invalidApproval, type Stored } from './held-approval.ts';
import type { PageRequests } from './page-requests.ts';
import { type Attempt, proposalOf } from './proposal.ts';
import { APPROVAL_MS, ROUND_TRIP_MS, type Tickets } from './tickets.ts';

/** Servers' own states are sealed for another purpose, so nothing that a server says can open as one of these. */
const PURPOSE = 'approval';

/** Where an approval is stored. A round trip's ticket is good only for continuing a call that has already begun. */
type Source = { readonly ticket: string; readonly roundTrip?: true } | { readonly request: string };

/** The gateway's own `requestState`: with its form, and afterwards around each state of the server's. */
interface Progress {
  readonly source: Source;
  readonly answered?: true;
  readonly serverState?: string | undefined;
  /** The host's responses to the server, as JSON, when the form interrupted a round trip. */
  readonly responses?: string | undefined;
}

/** Gets a person's approval before a call goes on: by a form where the host can show one, and otherwise on a page. */
export class Confirmation {
  constructor(
    private readonly tickets: Tickets,
    private readonly page: PageRequests,
    private readonly keys: Keys,
  ) {}

  /**
   * Resolves with the approval, or with the form to send in place of a result. `isServerState` says whether the call's
   * `requestState` is a valid one of its server's, as when a mark makes a call need approval halfway through.
   */
  async obtain(
    call: Call,
    target: Target,
    definition: Json | undefined,
    rules: readonly Rule[],
    isServerState: () => boolean,
  ): Promise<HeldApproval | Message> {
    const attempt = this.attemptOf(call, target, definition, rules);
    const { caller, request } = call;
    const state = request.params?.get('requestState');
    const opened = state && this.keys.open(PURPOSE, attempt.digest, state.string ?? '');
    if (opened) return this.resume(attempt, JSON.parse(opened.toString()));
    if (state && !isServerState()) throw invalidApproval(call);

    const interrupted = { serverState: state?.string, responses: state && request.params?.get('inputResponses')?.text };
    const ticket = attempt.needs.length === 0 && (await this.tickets.approved(caller.key, attempt.digest));
    if (ticket) return this.hold(attempt, { source: { ticket }, ...interrupted });
    const canShowForm =
      attempt.needs.length === 0 && target.kind !== 'method' && !lacking(capabilitiesOf(call), ELICIT);
    const id = await (canShowForm ? this.page.approved(attempt) : this.page.require(attempt));
    if (id) return this.hold(attempt, { source: { request: id }, ...interrupted });
    const source = { ticket: await this.tickets.issue(caller.key, attempt.digest, APPROVAL_MS) };
    return this.ask(attempt, { source, ...interrupted });
  }

  private attemptOf(call: Call, target: Target, definition: Json | undefined, rules: readonly Rule[]): Attempt {
    const { caller, record, request } = call;
    const needs = rules.flatMap(({ label, approvers }) => (approvers ? { rule: label, approvers } : []));
    const rule = needs[0]?.rule ?? (rules[0] as Rule).label;
    if ((caller.machine && needs.length === 0) || !request.isRequest) {
      const who = request.isRequest ? 'a machine client' : 'a notification';
      throw refuse(record, { decision: 'deny', rule }, `This call needs a person's approval, which ${who} cannot get.`);
    }
    note(record, { decision: 'deny', rule });
    const proposal = proposalOf(call, target, definition, rules);
    if (!proposal) {
      const message = "This call needs a person's approval, and its arguments are too long to show. Split it up.";
      throw refuse(record, { decision: 'deny', rule }, message);
    }
    note(record, { decision: 'confirm', rule });
    const bound = [caller.key, caller.client, call.endpoint, target.method, { ...proposal, description: '' }, needs];
    return { call, rule, needs, proposal, digest: this.keys.digest(PURPOSE, JSON.stringify(bound)) };
  }

  private async resume(attempt: Attempt, progress: Progress): Promise<HeldApproval | Message> {
    const { call, rule } = attempt;
    const answer = progress.answered ? 'yes' : answerToForm(call.request);
    if (answer === 'yes') return this.hold(attempt, progress);
    if (answer === undefined) return this.ask(attempt, progress);
    await this.stored(call, progress.source).spend();
    if (answer === 'no') {
      throw refuse(
        call.record,
        { decision: 'declined', rule },
        'The user did not approve this call, so it was not made.',
      );
    }
    // Hosts that run without a person dismiss every form, so the answer has to offer another way.
    return this.hold(attempt, { ...progress, source: { request: await this.page.require(attempt, true) } });
  }

  private ask({ call, proposal, digest }: Attempt, progress: Progress): Message {
    return inputRequired(call.request.id, formFor(call, proposal), this.seal(digest, progress, APPROVAL_MS));
  }

  private hold({ call, rule, digest }: Attempt, { source, answered, serverState, responses }: Progress): HeldApproval {
    const params = call.request.params as Json;
    const request = call.request.edit((splice) => {
      if (responses) splice.set(params, 'inputResponses', Json.read(Buffer.from(responses)));
      else if (!answered) splice.remove(params, 'inputResponses');
      if (serverState === undefined) splice.remove(params, 'requestState');
      else splice.set(params, 'requestState', serverState);
    });
    const carry = async (nextState: string | undefined, isSpent: boolean) => {
      const next: Source = isSpent
        ? { ticket: await this.tickets.issue(call.caller.key, digest, ROUND_TRIP_MS), roundTrip: true }
        : source;
      return this.seal(digest, { source: next, answered: true, serverState: nextState }, ROUND_TRIP_MS);
    };
    return new HeldApproval({ ...call, request }, rule, this.stored(call, source), carry);
  }

  private stored({ caller }: Call, source: Source): Stored {
    if ('request' in source) return { spend: () => this.page.spend(source.request) };
    const spend = () => this.tickets.spend(caller.key, source.ticket);
    return source.roundTrip ? { spend } : { spend, keep: () => this.tickets.approve(caller.key, source.ticket) };
  }

  private seal(digest: string, progress: Progress, ttlMs: number): string {
    return this.keys.seal(PURPOSE, digest, JSON.stringify(progress), ttlMs);
  }
}
