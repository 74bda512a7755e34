import { randomId } from '../../../state/keys.ts';
import type { Store } from '../../../state/store/store.ts';
import { WRITE_CHECK } from '../../../state/store/write-health.ts';
import { updateRecord } from '../../../state/update-record.ts';
import {
  deservesNote,
  emptyBucket,
  type SessionBucket,
  type SessionTicket,
  type Settings,
  settingsIn,
  withEnded,
  withSettings,
} from './session-bucket.ts';

/** A page is kept this much longer than a session, so that most new sessions need no write. */
const SLACK_MS = 3_600_000;

/**
 * Which sessions are live, and their settings. A caller has at most 64 pages, one for each first character of a
 * session's name. Without its page a session has ended, so an emptied store revives nothing.
 */
export class SessionStore {
  constructor(
    private readonly store: Store,
    private readonly lifetimeMs: number,
  ) {}

  /** While the store is away a ticket is still issued. It may turn out to have ended when the store is back. */
  async issue(callerKey: string): Promise<SessionTicket> {
    const ticket = { callerKey, name: randomId(), issuedAt: Date.now() };
    const page = await this.update(ticket, (found) => {
      if (!found) return emptyBucket(ticket.issuedAt);
      return ticket.issuedAt - found.writtenAt < SLACK_MS ? found : { ...found };
    }).catch(() => undefined);
    // The floor may come from a replica whose clock is ahead.
    return { ...ticket, issuedAt: Math.max(ticket.issuedAt, page?.floor ?? 0) };
  }

  /** `undefined` when the session has ended. */
  read(ticket: SessionTicket): Promise<Settings | undefined> {
    return this.updateLive(ticket, (page, settings) =>
      deservesNote(page, ticket, Date.now()) ? withSettings(page, ticket, settings, Date.now()) : page,
    );
  }

  change(ticket: SessionTicket, change: (settings: Settings) => Settings): Promise<Settings | undefined> {
    return this.updateLive(ticket, (page, settings) => withSettings(page, ticket, change(settings), Date.now()));
  }

  async end(ticket: SessionTicket): Promise<void> {
    await this.updateLive(ticket, (page) => withEnded(page, ticket));
  }

  private async updateLive(ticket: SessionTicket, change: (page: SessionBucket, settings: Settings) => SessionBucket) {
    const page = await this.update(ticket, (found) => {
      const settings = found && settingsIn(found, ticket);
      return settings ? change(found, settings) : found;
    });
    // The bucket may be missing because the store has been refusing writes. This then fails, as in any other outage.
    if (!page) await this.store.put(WRITE_CHECK, '', 1);
    return page && settingsIn(page, ticket);
  }

  /** Writes nothing when `change` returns the page that it was given. */
  private update(
    { callerKey, name }: SessionTicket,
    change: (page: SessionBucket | undefined) => SessionBucket | undefined,
  ) {
    const record = { key: `host-sessions:${callerKey}:${name[0]}`, empty: {}, ttlMs: this.lifetimeMs + SLACK_MS };
    return updateRecord(this.store, record, (stored) => {
      const page = 'floor' in stored ? (stored as SessionBucket) : undefined;
      const next = change(page);
      if (next !== page) Object.assign(stored, next, { writtenAt: Date.now() });
      return next;
    });
  }
}
