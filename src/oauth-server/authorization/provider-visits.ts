import { z } from 'zod';
import { randomId } from '../../state/keys.ts';
import { RefreshableRecords } from '../../state/refreshable-records.ts';
import type { State } from '../../state/state.ts';
import { type Identity, identity, NotAdmitted } from '../login/identity.ts';
import type { Logins } from '../login/logins.ts';
import { PENDING_MS } from '../paths.ts';
import { EXPIRED } from './views.ts';

/** How long the provider's answer serves a browser that brings it again. */
const REPEAT_MS = 30_000;

/** Why someone signs in: for a client's pending request that they have allowed, or to see one of the gateway's pages. */
const purpose = z.union([z.object({ request: z.string() }), z.object({ page: z.string() })]);

const visit = z.object({
  state: z.string(),
  nonce: z.string(),
  verifier: z.string(),
  browser: z.string(),
  purpose,
  outcome: z.object({ at: z.number(), person: identity.optional(), refusal: z.string().optional() }).optional(),
});

export type Purpose = z.output<typeof purpose>;
type Visit = z.output<typeof visit>;

/** Browsers' trips to the login provider. The code that one brings back is redeemed once, however often it arrives. */
export class ProviderVisits {
  private readonly records: RefreshableRecords<Visit>;

  constructor(
    private readonly logins: Logins,
    private readonly state: State,
  ) {
    this.records = new RefreshableRecords(state, { schema: visit, ttlMs: PENDING_MS, deadlineMs: 30_000 });
  }

  /** Resolves with where to send the browser. */
  async begin(browser: string, purpose: Purpose, anotherAccount: boolean): Promise<string> {
    const checks = { state: randomId(), nonce: randomId(), verifier: randomId() + randomId() };
    const url = await this.logins.authorizationUrl(checks, anotherAccount);
    await this.records.save(this.keyOf(checks.state), { ...checks, browser, purpose });
    return url;
  }

  /** A visit that comes back in another browser is deleted, so that its code cannot sign the first one in. */
  async find(state: string, isThisBrowser: (browser: string) => boolean): Promise<Visit> {
    const found = await this.records.read(this.keyOf(state));
    if (found && isThisBrowser(found.browser)) return found;
    if (found) await this.state.vault.delete(this.keyOf(state));
    throw EXPIRED;
  }

  /** Reads the provider's answer. Throws `NotAdmitted`. */
  async complete({ state }: Visit, query: string): Promise<Identity> {
    const redeem = async (open: Visit): Promise<Visit> => {
      try {
        return { ...open, outcome: { person: await this.logins.complete(query, open), at: Date.now() } };
      } catch (error) {
        if (!(error instanceof NotAdmitted)) throw error;
        return { ...open, outcome: { person: error.identity, refusal: error.message, at: Date.now() } };
      }
    };
    const outcome = (await this.records.fresh(this.keyOf(state), (open) => !open.outcome, redeem))?.outcome;
    if (outcome?.refusal) throw new NotAdmitted(outcome.refusal, outcome.person);
    if (!outcome?.person || Date.now() - outcome.at > REPEAT_MS) throw EXPIRED;
    return outcome.person;
  }

  private keyOf(state: string): string {
    return `provider-visit:${this.state.keys.digest('provider-visit', state)}`;
  }
}
