import type { Cancellation } from '../../../runtime/cancellation.ts';
import { SingleFlight } from '../../../runtime/single-flight.ts';
import type { LeaseRegistry } from '../../connection/lease-registry.ts';
import type { UpstreamContext } from '../../upstream.ts';
import type { SessionTerms } from './session-client.ts';

const PURPOSE = 'server-session';
const TURN_POLL_MS = 50;

/** All that a replica needs to call on a session that another one opened. */
export interface SessionDetails {
  readonly address: string;
  readonly terms: SessionTerms;
  readonly cookies?: Record<string, string> | undefined;
  /** The result of `initialize`, as JSON. */
  readonly handshake: string;
}

export interface SessionRecord {
  readonly key: string;
  readonly details: SessionDetails;
  /** The encrypted record. It is unique, so it also serves as the session's name. */
  readonly sealed: string;
}

/** Callers' Streamable HTTP sessions, in the store. A session id lets its bearer in, so the records are sealed. */
export class SessionRecords {
  /** The holder of a session renews its record three times as often. */
  readonly lifetimeMs: number;
  /** A read must not overtake a removal, or it would bring back a session that the server has forgotten. */
  private readonly removals = new SingleFlight<unknown>();

  constructor(
    private readonly context: UpstreamContext,
    private readonly leaseRegistry: LeaseRegistry,
  ) {
    this.lifetimeMs = context.bounds.idleSession * 1.5;
  }

  async find(key: string): Promise<SessionRecord | undefined> {
    const { store, keys } = this.context.state;
    const name = this.leaseRegistry.nameOf(key);
    const sealed = await store.get(name);
    if (sealed && this.removals.get(sealed)) return this.removals.get(sealed)?.then(() => undefined);
    const details = sealed && keys.open(PURPOSE, name, sealed);
    return sealed && details ? { key, sealed, details: JSON.parse(details.toString()) } : undefined;
  }

  /** Replicas take turns, so that `create` runs once however many first calls arrive together. */
  async findOrCreate(
    key: string,
    cancellation: Cancellation,
    create: () => Promise<SessionDetails>,
  ): Promise<SessionRecord> {
    const { store, keys, leases } = this.context.state;
    const name = this.leaseRegistry.nameOf(key);
    for (;;) {
      const turn = await leases.acquire(name, '', () => {});
      try {
        const found = await this.find(key);
        if (found) return found;
        if (turn) {
          const details = await create();
          const sealed = keys.seal(PURPOSE, name, JSON.stringify(details));
          await store.put(name, sealed, this.lifetimeMs);
          return { key, details, sealed };
        }
      } finally {
        turn?.release();
      }
      await cancellation.sleep(TURN_POLL_MS);
    }
  }

  /** Writes it back if the store lost it. `false`: another session has taken its place. */
  async renew({ key, sealed }: SessionRecord): Promise<boolean> {
    const swap = (old?: string) =>
      this.context.state.store.swap(this.leaseRegistry.nameOf(key), old, sealed, this.lifetimeMs);
    return (await swap(sealed)) || swap(undefined);
  }

  /** Deletes it once `after` has resolved. Never rejects: a record that cannot be deleted expires. */
  async remove({ key, sealed }: SessionRecord, after: Promise<unknown>): Promise<void> {
    const { store } = this.context.state;
    const remove = () => store.swap(this.leaseRegistry.nameOf(key), sealed, undefined);
    await this.removals.run(sealed, () => after.then(remove).catch(() => {}));
  }
}
