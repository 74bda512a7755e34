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

/** A bucket is kept this much longer than a session, so that most new sessions need no write. */
const SLACK_MS = 3_600_000;

/**
 * Which sessions are live, and their settings. A caller has at most 64 buckets, one for each first character of a
 * session's name. Without its bucket a session has ended, so emptying the store cannot bring back an ended one.
 */
export class SessionStore {
  constructor(
    private readonly store: Store,
    private readonly lifetimeMs: number,
  ) {}

  /** While the store is unavailable a ticket is still issued. It may turn out to have ended when the store is back. */
  async issue(callerKey: string): Promise<SessionTicket> {
    const ticket = { callerKey, name: randomId(), issuedAt: Date.now() };
    const bucket = await this.update(ticket, (found) => {
      if (!found) return emptyBucket(ticket.issuedAt);
      return ticket.issuedAt - found.writtenAt < SLACK_MS ? found : { ...found };
    }).catch(() => undefined);
    // The floor may come from a replica whose clock is ahead.
    return { ...ticket, issuedAt: Math.max(ticket.issuedAt, bucket?.floor ?? 0) };
  }

  /** `undefined` when the session has ended. */
  read(ticket: SessionTicket): Promise<Settings | undefined> {
    return this.updateLive(ticket, (bucket, settings) =>
      deservesNote(bucket, ticket, Date.now()) ? withSettings(bucket, ticket, settings, Date.now()) : bucket,
    );
  }

  change(ticket: SessionTicket, change: (settings: Settings) => Settings): Promise<Settings | undefined> {
    return this.updateLive(ticket, (bucket, settings) => withSettings(bucket, ticket, change(settings), Date.now()));
  }

  async end(ticket: SessionTicket): Promise<void> {
    await this.updateLive(ticket, (bucket) => withEnded(bucket, ticket));
  }

  private async updateLive(
    ticket: SessionTicket,
    change: (bucket: SessionBucket, settings: Settings) => SessionBucket,
  ) {
    const bucket = await this.update(ticket, (found) => {
      const settings = found && settingsIn(found, ticket);
      return settings ? change(found, settings) : found;
    });
    // The bucket may be missing because the store has been refusing writes. This then fails, as in any other outage.
    if (!bucket) await this.store.put(WRITE_CHECK, '', 1);
    return bucket && settingsIn(bucket, ticket);
  }

  /** Writes nothing when `change` returns the bucket that it was given. */
  private update(
    { callerKey, name }: SessionTicket,
    change: (bucket: SessionBucket | undefined) => SessionBucket | undefined,
  ) {
    const record = { key: `host-sessions:${callerKey}:${name[0]}`, empty: {}, ttlMs: this.lifetimeMs + SLACK_MS };
    return updateRecord(this.store, record, (stored) => {
      const bucket = 'floor' in stored ? (stored as SessionBucket) : undefined;
      const next = change(bucket);
      if (next !== bucket) Object.assign(stored, next, { writtenAt: Date.now() });
      return next;
    });
  }
}
