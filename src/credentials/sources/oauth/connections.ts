import { RefreshableRecords } from '../../../state/refreshable-records.ts';
import type { State } from '../../../state/state.ts';
import type { Table } from '../../../state/tables/table.ts';
import type { Audit } from '../../../telemetry/audit.ts';
import { type Connection, connectionRecord, type Owner } from './records.ts';

const PREFIX = 'connection:';
/** From the last time that its token was renewed. */
const CONNECTION_MS = 365 * 86_400_000;
/** Long enough for every replica to see a change. One that was cut off for longer has dropped its copy anyway. */
const CHANGE_KEPT_MS = 5 * 60_000;

type Change = 'connection.added' | 'connection.removed';

/** Everyone's connections, encrypted in the store under `<server's binding>:<caller>`. */
export class Connections {
  private readonly records: RefreshableRecords<Connection>;

  constructor(
    private readonly state: State,
    /** The connections that changed lately. Every replica follows it, to drop what it has cached. */
    private readonly changes: Table<{ change: Change; id: string }>,
    private readonly audit: Audit,
  ) {
    this.records = new RefreshableRecords(state, { schema: connectionRecord, ttlMs: CONNECTION_MS });
  }

  read(key: string): Promise<Connection | undefined> {
    return this.records.read(PREFIX + key);
  }

  async add(key: string, connection: Connection): Promise<void> {
    await this.records.save(PREFIX + key, connection);
    await this.announce(key, 'connection.added', connection);
  }

  async remove(key: string, reason: string): Promise<Connection | undefined> {
    const text = await this.state.vault.take(PREFIX + key);
    const connection = text === undefined ? undefined : connectionRecord.parse(JSON.parse(text));
    if (connection) await this.announce(key, 'connection.removed', connection, reason);
    return connection;
  }

  async removeWhere(matches: (owner: Owner) => boolean): Promise<void> {
    for await (const stored of this.state.vault.keys(PREFIX)) {
      const connection = await this.records.read(stored);
      if (connection && matches(connection.owner))
        await this.remove(stored.slice(PREFIX.length), 'An admin revoked it.');
    }
  }

  /** The connection, renewed first if it is stale. `renew` resolves with the next one, or with why there is none. */
  async fresh(
    key: string,
    isStale: (connection: Connection) => boolean,
    renew: (stale: Connection) => Promise<Connection | string>,
  ): Promise<Connection | undefined> {
    let ended: [Connection, string] | undefined;
    const current = await this.records.fresh(PREFIX + key, isStale, async (stale) => {
      const next = await renew(stale);
      if (typeof next !== 'string') return next;
      ended = [stale, next];
      return undefined;
    });
    if (ended && !current) await this.announce(key, 'connection.removed', ...ended);
    return current;
  }

  /** Calls `listener` for each connection that any replica adds or removes. Returns a function that stops it. */
  onChange(listener: (key: string, removed: boolean) => void): () => void {
    return this.changes.onChange((key) => {
      const event = this.changes.get(key);
      if (event) listener(key, event.change === 'connection.removed');
    });
  }

  private async announce(key: string, change: Change, connection: Connection, reason?: string): Promise<void> {
    const { id, owner, server, metadata, grantedScopes: scopes = connection.scopes } = connection;
    const { issuer, subject, email } = owner;
    this.audit.event(change, { issuer, subject, email, server, serverIssuer: metadata.issuer, scopes, reason });
    await this.changes.put(key, { change, id }, { expiresAt: Date.now() + CHANGE_KEPT_MS });
  }
}
