import type { Json } from '../../json/json.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { note } from '../refusal.ts';

/** Where an approval is stored: a ticket, or a request on the page. */
export interface Stored {
  /** Uses it up, and resolves with a function that undoes that. `undefined` when it is gone. */
  spend(): Promise<(() => Promise<unknown>) | undefined>;
  /** Makes sure that a repeat of the call finds it. */
  keep?(): Promise<void>;
}

/** A person's yes to one call, while that call goes through the pipeline. */
export class HeldApproval {
  private refund: (() => Promise<unknown>) | undefined;
  private stage: 'held' | 'spent' | 'gone' = 'held';

  constructor(
    /** The call, without what belonged to the gateway's own form. */
    readonly call: Call,
    private readonly rule: string,
    private readonly stored: Stored,
    /** Makes the `requestState` that takes the approval through a round trip of the server's. */
    private readonly carry: (serverState: string | undefined, isSpent: boolean) => Promise<string>,
  ) {}

  /** Uses the approval up, just before the call is sent. */
  async spend(): Promise<void> {
    const { record } = this.call;
    note(record, { decision: 'confirm', rule: this.rule });
    this.stage = 'gone';
    this.refund = await this.stored.spend();
    if (!this.refund) throw invalidApproval(this.call);
    this.stage = 'spent';
    record.decision = 'confirmed';
    record.unsent = false;
  }

  /** If the server asks for input of its own, lets the retry through, once. */
  async afterResponse(response: Message): Promise<Message> {
    if (this.call.record.unsent) await this.keep();
    if (response.outcome !== 'input_required') return response;
    const result = response.result as Json;
    const state = await this.carry(result.get('requestState')?.string, this.stage === 'spent');
    return response.edit((splice) => splice.set(result, 'requestState', state));
  }

  async afterFailure(error: unknown): Promise<void> {
    const unsent = this.call.record.unsent || (error instanceof Fault && error.details.unsent);
    if (this.stage === 'held' || unsent) await this.keep();
  }

  /** The call did not reach the server, so the approval holds for another attempt. */
  private async keep(): Promise<void> {
    if (this.stage === 'gone') return;
    this.stage = 'gone';
    // Should the store fail now, the person is asked again, and the call's own answer is the one that matters.
    await Promise.resolve(this.refund?.())
      .then(() => this.stored.keep?.())
      .catch(() => {});
  }
}

export function invalidApproval({ record }: Call): Fault {
  record.decision = 'invalid_approval';
  const message = 'The approval was already used, has expired or is for another call. Make the call again without it.';
  return new Fault('invalid_params', message);
}
