import { randomId } from '../../state/keys.ts';
import { updateRecord } from '../../state/update-record.ts';
import type { Vault } from '../../state/vault.ts';

/** How long a person has to approve their own call, and how long the approval then holds. */
export const APPROVAL_MS = 10 * 60_000;
/** A server's own input requests may take the person longer. It is as long as the server's `requestState` lasts. */
export const ROUND_TRIP_MS = 60 * 60_000;

const MAX_PER_CALLER = 64;

interface Ticket {
  readonly id: string;
  /** Names the caller, the client, the target and the arguments. */
  readonly digest: string;
  readonly expiresAt: number;
  /** The person has agreed, and the call was not sent. */
  readonly approved?: boolean;
}

/**
 * Makes an approval that travels in a `requestState` single-use. A ticket is written when the host is asked and removed
 * when its call is sent, so a store that was emptied approves nothing. Past the bound the oldest lapse.
 */
export class Tickets {
  constructor(private readonly vault: Vault) {}

  async issue(caller: string, digest: string, ttlMs: number): Promise<string> {
    const ticket = { id: randomId(), digest, expiresAt: Date.now() + ttlMs };
    await this.change(caller, (tickets) => tickets.push(ticket));
    return ticket.id;
  }

  /** The ticket of an earlier attempt at this call, which was approved and not sent. */
  approved(caller: string, digest: string): Promise<string | undefined> {
    return this.change(caller, (tickets) => tickets.find((each) => each.approved && each.digest === digest)?.id);
  }

  /** Takes the ticket, which succeeds once on whichever replica. Resolves with a function that puts it back. */
  async spend(caller: string, id: string): Promise<(() => Promise<unknown>) | undefined> {
    const ticket = await this.change(caller, (tickets) => {
      const at = tickets.findIndex((each) => each.id === id);
      return at < 0 ? undefined : tickets.splice(at, 1)[0];
    });
    return ticket && (() => this.change(caller, (tickets) => tickets.push(ticket)));
  }

  /** Lets the same call use the ticket without its `requestState`, which most hosts do not send twice. */
  async approve(caller: string, id: string): Promise<void> {
    await this.change(caller, (tickets) =>
      Object.assign(tickets.find((each) => each.id === id) ?? {}, { approved: true }),
    );
  }

  private change<R>(caller: string, edit: (tickets: Ticket[]) => R): Promise<R> {
    const record = { key: `approvals:${caller}`, empty: { tickets: [] as Ticket[] }, ttlMs: ROUND_TRIP_MS };
    return updateRecord(this.vault, record, (value) => {
      const tickets = value.tickets.filter(({ expiresAt }) => expiresAt > Date.now());
      const result = edit(tickets);
      value.tickets = tickets.slice(-MAX_PER_CALLER);
      return result;
    });
  }
}
