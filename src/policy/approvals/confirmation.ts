import { canonical, quote } from '../../json/canonical.ts';
import { Json } from '../../json/json.ts';
import { Splice } from '../../json/splice.ts';
import { type Call, type Caller, capabilitiesOf, type Target } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { ELICIT, lacking } from '../../protocol/input-requests.ts';
import type { Message } from '../../protocol/message.ts';
import { inputRequired } from '../../protocol/results.ts';
import type { Keys } from '../../state/keys.ts';
import { note, refuse } from '../refusal.ts';
import type { Rule } from '../rules/candidates.ts';
import { argumentsOf } from '../rules/rules.ts';
import { APPROVAL_MS, APPROVAL_PATH, type Approvals, type Proposal, ROUND_TRIP_MS } from './approvals.ts';

/** Servers' own states are sealed for another purpose, so nothing that a server says can open as one of these. */
const PURPOSE = 'approval';
const QUESTION = 'portico_approval';
/** Nobody can approve what they are not shown, so longer arguments are refused and never cut. */
const MAX_SHOWN_LENGTH = 128 * 1024;

/** Our `requestState`. After the question, it carries the approval through the server's own round trips. */
interface Progress {
  readonly ticket: string;
  readonly answered?: true;
  readonly serverState?: string | undefined;
}

/** The person's yes to one call. */
export interface Approval {
  /** The call, without what belonged to our question. */
  readonly call: Call;
  /** Uses the approval up. It comes last, so that a call which a limit refuses can be repeated. */
  spend(): Promise<void>;
  /** If the server has a question of its own, lets the retry through, once. */
  carry(response: Message): Promise<Message>;
}

/** Asks the person before a call goes on: by elicitation where the host can, and otherwise with a link. */
export class Confirmation {
  constructor(
    private readonly approvals: Approvals,
    private readonly keys: Keys,
    private readonly publicUrl: string,
    private readonly canSignIn: (caller: Caller) => boolean,
  ) {}

  /** Resolves with the approval, or with the question to send in place of a result. */
  async obtain(call: Call, target: Target, rule: Rule): Promise<Approval | Message> {
    const { caller, record, request } = call;
    const ruling = (decision: string) => ({ decision, rule: rule.label });
    if (caller.machine || !request.isRequest) {
      const who = caller.machine ? 'a machine client' : 'a notification';
      throw refuse(record, ruling('deny'), `This call needs a person's approval, which ${who} cannot get.`);
    }
    const shown = show(request, target);
    if (shown === undefined) {
      const message = "This call needs the person's approval, and its arguments are too long to show. Split it up.";
      throw refuse(record, ruling('deny'), message);
    }
    const { server, kind, name } = target;
    const proposal = {
      server,
      kind,
      name: quote(name).slice(1, -1),
      arguments: shown,
      client: caller.client,
      message: rule.message,
    };
    const digest = this.keys.digest(PURPOSE, JSON.stringify([caller.key, call.endpoint, target.method, proposal]));
    note(record, ruling('confirm'));

    const state = request.params?.get('requestState');
    if (state) {
      const opened = this.keys.open(PURPOSE, digest, state.string ?? '');
      if (!opened) throw invalidApproval(call);
      return this.resume(call, proposal, digest, JSON.parse(opened.toString()));
    }
    if (kind !== 'method' && !lacking(capabilitiesOf(call), ELICIT)) {
      return this.ask(call, proposal, digest, await this.approvals.issue(caller.key, digest, APPROVAL_MS));
    }
    if (!this.canSignIn(caller)) {
      const message =
        "This call needs the user's approval. Use a host that supports elicitation, or ask the gateway's administrator for sign-in through auth.login, which allows approval in a browser.";
      throw refuse(record, ruling('deny'), message);
    }
    const { id, approved } = await this.approvals.link(caller.key, digest, proposal);
    if (approved) return this.approval(call, digest, { ticket: id });
    const url = `${this.publicUrl}${APPROVAL_PATH}/${id}`;
    const message = `This call needs the user's approval. Ask them to open ${url} and approve it, then repeat the call with exactly the same arguments.`;
    throw refuse(record, ruling('confirm'), message, { data: { url } });
  }

  private async resume(call: Call, proposal: Proposal, digest: string, at: Progress): Promise<Approval | Message> {
    const { request, record, caller } = call;
    const action = at.answered ? 'accept' : request.params?.get('inputResponses')?.get(QUESTION)?.get('action')?.string;
    if (action === 'accept') return this.approval(call, digest, at);
    if (action === undefined) return this.ask(call, proposal, digest, at.ticket);
    await this.approvals.spend(caller.key, at.ticket);
    const message = 'The user did not approve this call, so it was not made.';
    throw refuse(record, { decision: 'declined', rule: record.rule }, message);
  }

  private ask({ request }: Call, proposal: Proposal, digest: string, ticket: string): Message {
    const question = `Allow this call to the ${proposal.kind} "${proposal.name}" on the server "${proposal.server}"?`;
    const message = [question, proposal.message, proposal.arguments].filter(Boolean).join('\n\n');
    const params = { mode: 'form', message, requestedSchema: { type: 'object', properties: {} } };
    const state = this.seal(digest, { ticket }, APPROVAL_MS);
    return inputRequired(request.id, { [QUESTION]: { method: ELICIT, params } }, state);
  }

  private approval(call: Call, digest: string, { ticket, answered, serverState }: Progress): Approval {
    const { caller, record } = call;
    const { rule } = record;
    const { params } = call.request;
    const request = call.request.edit((splice) => {
      if (!answered) splice.remove(params, 'inputResponses');
      if (serverState === undefined) splice.remove(params, 'requestState');
      else splice.set(params as Json, 'requestState', serverState);
    });
    return {
      call: { ...call, request },
      spend: async () => {
        note(record, { decision: 'confirm', rule });
        if (!(await this.approvals.spend(caller.key, ticket))) throw invalidApproval(call);
        record.decision = 'confirmed';
      },
      carry: async (response) => {
        if (response.outcome !== 'input_required') return response;
        const result = response.result as Json;
        const next = await this.approvals.issue(caller.key, digest, ROUND_TRIP_MS);
        const progress = { ticket: next, answered: true, serverState: result.get('requestState')?.string } as const;
        return response.edit((splice) =>
          splice.set(result, 'requestState', this.seal(digest, progress, ROUND_TRIP_MS)),
        );
      },
    };
  }

  private seal(digest: string, progress: Progress, ttlMs: number): string {
    return this.keys.seal(PURPOSE, digest, JSON.stringify(progress), ttlMs);
  }
}

/** The arguments as the person sees them, which is also what the approval is bound to. */
function show(request: Message, target: Target): string | undefined {
  const args = argumentsOf(request, target);
  if (!args) return '{}';
  if (args.bytes.length > MAX_SHOWN_LENGTH) return undefined;
  const own = target.kind === 'method' ? Json.read(new Splice(args).remove(args, '_meta').toBytes()) : args;
  const text = canonical(own);
  return text.length > MAX_SHOWN_LENGTH ? undefined : text;
}

function invalidApproval({ record }: Call): Fault {
  record.decision = 'invalid_approval';
  const message = 'The approval was already used, has expired or is for another call. Make the call again without it.';
  return new Fault('invalid_params', message);
}
