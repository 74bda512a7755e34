import { randomId } from '../state/keys.ts';
import type { Store } from '../state/store/store.ts';

export const LEASE_PREFIX = 'lease:';

export interface Holder {
  /** New with each acquisition, so that a former holder can neither renew nor release the lease. */
  readonly id: string;
  /** The holder's mailbox. */
  readonly address: string;
}

export interface Lease extends Holder {
  /** False from the moment it is lost or released. */
  readonly held: boolean;
  /** Never rejects: a lease that cannot be deleted expires. */
  release(): Promise<void>;
}

/** Expiring locks in the store, for what only one replica may do or hold open. Each is renewed until it is released. */
export class Leases {
  private readonly mine = new Set<Lease>();

  constructor(
    private readonly store: Store,
    private readonly ttlMs = 10_000,
    private readonly prefix = LEASE_PREFIX,
  ) {}

  /**
   * `undefined` when someone holds it. `onLost` tells the holder to stop: the record is gone, or it could not be
   * renewed and is about to expire.
   */
  async acquire(name: string, address: string, onLost: () => void, ttlMs = this.ttlMs): Promise<Lease | undefined> {
    const { store, mine } = this;
    const key = this.prefix + name;
    const id = randomId();
    const record = JSON.stringify({ id, address });
    const askedAt = performance.now();
    if (!(await store.swap(key, undefined, record, ttlMs))) return undefined;

    let stopAt = 0;
    let deadline: NodeJS.Timeout | undefined;
    const end = () => {
      clearTimeout(deadline);
      clearInterval(renewal);
      return mine.delete(lease);
    };
    const lose = () => end() && onLost();
    // Counted from when we asked, which is no later than when the store began to count.
    const extend = (from: number) => {
      stopAt = from + ttlMs * 0.8;
      clearTimeout(deadline);
      deadline = setTimeout(lose, stopAt - performance.now()).unref();
    };
    const renewal = setInterval(async () => {
      const from = performance.now();
      const renewed = await store.swap(key, record, record, ttlMs).catch(() => undefined);
      if (renewed === false) lose();
      else if (renewed && mine.has(lease)) extend(from);
    }, ttlMs / 5).unref();

    const lease: Lease = {
      id,
      address,
      get held() {
        return mine.has(lease) && performance.now() < stopAt;
      },
      async release() {
        end();
        await store.swap(key, record, undefined).catch(() => {});
      },
    };
    mine.add(lease);
    extend(askedAt);
    return lease;
  }

  async holder(name: string): Promise<Holder | undefined> {
    const record = await this.store.get(this.prefix + name);
    return record === undefined ? undefined : JSON.parse(record);
  }

  /** Frees the lease, if `address` has it. A holder that is alive finds out when it next renews. */
  async evict(name: string, address: string): Promise<void> {
    const holder = await this.holder(name);
    if (holder?.address === address) await this.store.swap(this.prefix + name, JSON.stringify(holder), undefined);
  }

  async close(): Promise<void> {
    await Promise.all([...this.mine].map((lease) => lease.release()));
  }
}
