import { LRUCache } from 'lru-cache';
import { SingleFlight } from '../../runtime/single-flight.ts';
import type { BrowserSession } from './browser-sessions.ts';
import { type Identity, NotAdmitted } from './identity.ts';
import type { Logins } from './logins.ts';

const MAX_SESSIONS = 10_000;

/** The people behind browser sessions. The provider is asked again as often as it is for a host's access token. */
export class ConfirmedPeople {
  /** `false` for a session whose person the provider no longer admits. */
  private readonly answers = new LRUCache<string, Identity | false>({ max: MAX_SESSIONS });
  private readonly asking = new SingleFlight<Identity | false>();

  /** Without `logins`, people sign in by one-time codes, and only their address is known. */
  constructor(
    private readonly logins: Logins | undefined,
    private readonly maxAgeMs: number,
  ) {}

  async of({ signedInAt = 0, ...visitor }: BrowserSession): Promise<Identity | undefined> {
    const { logins, maxAgeMs } = this;
    const known = { ...visitor, domain: visitor.email?.split('@').at(-1), claims: {} };
    if (!logins) return known;

    const key = `${signedInAt} ${visitor.subject}`;
    const ask = async () => {
      const freshForMs = Math.min(maxAgeMs, signedInAt + maxAgeMs - Date.now());
      const person = await (freshForMs > 0 ? logins.lastSeen(known) : logins.confirm(known)).catch((error) => {
        if (error instanceof NotAdmitted) return undefined;
        throw error;
      });
      this.answers.set(key, person ?? false, { ttl: freshForMs > 0 ? freshForMs : maxAgeMs });
      return person ?? false;
    };
    return (this.answers.get(key) ?? (await this.asking.run(key, ask))) || undefined;
  }
}
