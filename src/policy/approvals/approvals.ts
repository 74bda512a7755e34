import { randomId } from '../../state/keys.ts';
import { updateRecord } from '../../state/update-record.ts';
import type { Vault } from '../../state/vault.ts';

export const APPROVAL_PATH = '/account/approvals';
export const APPROVAL_MS = 10 * 60_000;
/** A server's own questions may take the person longer. It is as long as the server's `requestState` lasts. */
export const ROUND_TRIP_MS = 60 * 60_000;

const MAX_PER_CALLER = 64;
const MAX_CHARACTERS = 512 * 1024;

/** What a person is asked to approve. */
export interface Proposal {
  readonly server: string;
  readonly kind: string;
  readonly name: string;
  /** As JSON text. */
  readonly arguments: string;
  readonly client: string | undefined;
  readonly message: string | undefined;
}

export interface Ticket {
  readonly id: string;
  /** Names the caller, the client, the target and the arguments. */
  readonly digest: string;
  readonly expiresAt: number;
  /** Present when it is approved on the page. */
  readonly proposal?: Proposal;
  approved?: boolean;
}

/**
 * The open tickets of each caller. One is written when a question is asked and removed when its call runs, so a store
 * that was emptied approves nothing. Past the bounds the oldest lapse.
 */
export class Approvals {
  constructor(private readonly vault: Vault) {}

  async issue(caller: string, digest: string, ttlMs: number): Promise<string> {
    const ticket = { id: randomId(), digest, expiresAt: Date.now() + ttlMs };
    await this.change(caller, (tickets) => tickets.push(ticket));
    return ticket.id;
  }

  /** The ticket by which this call is approved on the page. A repeated call gets the same one. */
  link(caller: string, digest: string, proposal: Proposal): Promise<Ticket> {
    return this.change(caller, (tickets) => {
      const open = tickets.find((ticket) => ticket.proposal && ticket.digest === digest);
      if (open) return open;
      const ticket = { id: randomId(), digest, expiresAt: Date.now() + APPROVAL_MS, proposal };
      tickets.push(ticket);
      return ticket;
    });
  }

  find(caller: string, id: string): Promise<Ticket | undefined> {
    return this.change(caller, (tickets) => tickets.find((ticket) => ticket.id === id));
  }

  /** `false` when the ticket is gone. */
  approve(caller: string, id: string): Promise<boolean> {
    return this.change(caller, (tickets) => {
      const ticket = tickets.find((each) => each.id === id);
      if (ticket) ticket.approved = true;
      return ticket !== undefined;
    });
  }

  /** Is `true` once for each ticket, on whichever replica. */
  spend(caller: string, id: string): Promise<boolean> {
    return this.change(caller, (tickets) => {
      const at = tickets.findIndex((ticket) => ticket.id === id);
      return at >= 0 && tickets.splice(at, 1).length > 0;
    });
  }

  private change<R>(caller: string, edit: (tickets: Ticket[]) => R): Promise<R> {
    const record = { key: `approvals:${caller}`, empty: { tickets: [] as Ticket[] }, ttlMs: ROUND_TRIP_MS };
    return updateRecord(this.vault, record, (value) => {
      const tickets = value.tickets.filter(({ expiresAt }) => expiresAt > Date.now());
      const result = edit(tickets);
      const size = () => tickets.reduce((sum, { proposal }) => sum + (proposal?.arguments.length ?? 0), 0);
      while (tickets.length > MAX_PER_CALLER || size() > MAX_CHARACTERS) tickets.shift();
      value.tickets = tickets;
      return result;
    });
  }
}
