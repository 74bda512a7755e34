import { LRUCache } from 'lru-cache';
import { type ZodType, z } from 'zod';
import type { Topic } from '../../cluster/bus.ts';
import { RefreshableRecords } from '../../state/refreshable-records.ts';
import type { State } from '../../state/state.ts';
import type { Table } from '../../state/tables/table.ts';
import type { Audit } from '../../telemetry/audit.ts';

/** From the last time that it was renewed. */
const CONNECTION_MS = 365 * 86_400_000;
/** Long enough for every replica to see a change. One that was cut off for longer has dropped its copy anyway. */
const CHANGE_KEPT_MS = 5 * 60_000;

/** What is stored of every kind of account. None of it is secret. */
export const accountRecord = z.object({
  /** New each time that the person connects. */
  id: z.string(),
  owner: z.object({
    issuer: z.string(),
    subject: z.string(),
    email: z.string().optional(),
    aliases: z.array(z.string()).optional(),
  }),
  server: z.string(),
  connectedAt: z.number(),
  scopes: z.array(z.string()),
  /** What the issuer granted, where it said so. Otherwise that is what was asked for (RFC 6749 §5.1). */
  grantedScopes: z.array(z.string()).optional(),
});

export type Account = z.output<typeof accountRecord>;
export type Owner = Account['owner'];

export interface ConnectionChange {
  readonly change: 'connection.added' | 'connection.removed';
  readonly id: string;
}

export interface ConnectionKind<Stored> {
  /** What its keys in the vault begin with. */
  readonly prefix: string;
  readonly schema: ZodType<Stored>;
  /** What the audit record of a change says about it. */
  describe(connection: Stored): object;
}

type Listener = (key: string, current: string | undefined) => void;

/** Everyone's connections of one kind, encrypted in the store under `<server's binding>:<caller>`. */
export class Connections<Stored extends Account> {
  private readonly records: RefreshableRecords<Stored>;
  private readonly topic: Topic<[key: string, ConnectionChange]>;
  private readonly listeners = new Set<Listener>();

  constructor(
    private readonly kind: ConnectionKind<Stored>,
    private readonly state: State,
    /** The connections that changed lately, for a replica that missed the broadcast. */
    private readonly changes: Table<ConnectionChange>,
    private readonly audit: Audit,
  ) {
    this.records = new RefreshableRecords(state, { schema: kind.schema, ttlMs: CONNECTION_MS });
    const seen = new LRUCache<string, true>({ maxSize: 10_000, sizeCalculation: () => 1 });
    const tell = (key: string, event: ConnectionChange | undefined) => {
      if (!event || seen.has(event.change + event.id)) return;
      seen.set(event.change + event.id, true);
      for (const listener of this.listeners) listener(key, event.change === 'connection.added' ? event.id : undefined);
    };
    this.topic = state.bus.topic(`${kind.prefix}changes`);
    this.topic.subscribe(([key, event]) => tell(key, event));
    changes.onChange((key) => tell(key, changes.get(key)));
  }

  read(key: string): Promise<Stored | undefined> {
    return this.records.read(this.kind.prefix + key);
  }

  async add(key: string, connection: Stored): Promise<void> {
    await this.records.save(this.kind.prefix + key, connection);
    await this.announce(key, 'connection.added', connection);
  }

  async remove(key: string, reason: string): Promise<Stored | undefined> {
    const text = await this.state.vault.take(this.kind.prefix + key);
    const connection = text === undefined ? undefined : this.kind.schema.parse(JSON.parse(text));
    if (connection) await this.announce(key, 'connection.removed', connection, reason);
    return connection;
  }

  async removeWhere(matches: (owner: Owner) => boolean): Promise<void> {
    const { prefix } = this.kind;
    for await (const stored of this.state.vault.keys(prefix)) {
      const connection = await this.records.read(stored);
      if (connection && matches(connection.owner))
        await this.remove(stored.slice(prefix.length), 'An admin revoked it.');
    }
  }

  /** The connection, renewed first if it is stale. `renew` resolves with the next one, or with why there is none. */
  async fresh(
    key: string,
    isStale: (connection: Stored) => boolean,
    renew: (stale: Stored) => Promise<Stored | string>,
  ): Promise<Stored | undefined> {
    let ended: [Stored, string] | undefined;
    const current = await this.records.fresh(this.kind.prefix + key, isStale, async (stale) => {
      const next = await renew(stale);
      if (typeof next !== 'string') return next;
      ended = [stale, next];
      return undefined;
    });
    if (ended && !current) await this.announce(key, 'connection.removed', ...ended);
    return current;
  }

  /** Calls `listener` once for each connection that any replica adds or removes. Returns a function that stops it. */
  onChange(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private async announce(key: string, change: ConnectionChange['change'], connection: Stored, reason?: string) {
    const { id, owner, server } = connection;
    const { issuer, subject, email } = owner;
    this.audit.event(change, { issuer, subject, email, server, ...this.kind.describe(connection), reason });
    await Promise.all([
      this.topic.broadcast([key, { change, id }]),
      this.changes.put(key, { change, id }, { expiresAt: Date.now() + CHANGE_KEPT_MS }),
    ]);
  }
}
