import { LRUCache } from 'lru-cache';
import type { Caller } from '../protocol/call.ts';
import { isNotConnected } from './faults.ts';
import type { Credential, Source } from './source.ts';

const MAX_CREDENTIALS = 25_000;
/** An issuer that fails, or whose tokens the server refuses, is asked again this often and not on every call. */
const PAUSE_MS = 1000;
/** For this long after a credential is due, calls go on with it and do not wait for the next. */
const GRACE_MS = 30_000;

interface Slot {
  credential?: Credential | undefined;
  pending?: Promise<Credential> | undefined;
  failure?: { error: unknown; until: number };
  replaced?: { status: number; until: number };
}

/** One server's credentials on this replica. Calls that need the same one share the request for it. */
export class CredentialCache {
  private readonly slots = new LRUCache<object | string, Slot>({ maxSize: MAX_CREDENTIALS, sizeCalculation: () => 1 });

  constructor(
    readonly source: Source,
    private readonly count: (outcome: 'obtained' | 'failed') => void,
  ) {}

  /** A promise only when there is no current credential. */
  get(caller: Caller): Credential | Promise<Credential> {
    const slot = this.slotOf(caller);
    const { credential } = slot;
    const now = Date.now();
    if (credential && now < credential.renewAt) return credential;
    const next = this.obtain(slot, caller);
    if (!credential || now >= Math.min(credential.renewAt + GRACE_MS, credential.expiresAt - PAUSE_MS)) return next;
    next.catch(() => {});
    return credential;
  }

  /**
   * The successor of a credential that the server refused, or that same one. After a 403 it is still valid, so the
   * source is only asked whether it has a newer one.
   */
  async replace(caller: Caller, refused: Credential, status: number): Promise<Credential> {
    const slot = this.slotOf(caller);
    await slot.pending;
    if (slot.credential && slot.credential.token !== refused.token) return slot.credential;
    if (slot.pending) return slot.pending;
    if (slot.replaced?.status === status && Date.now() < slot.replaced.until) return refused;
    slot.replaced = { status, until: Date.now() + PAUSE_MS };
    if (status !== 401) return this.obtain(slot, caller);
    slot.credential = undefined;
    return this.obtain(slot, caller, refused.token);
  }

  peek(caller: Caller): Credential | undefined {
    return this.slots.get(this.source.keyOf(caller))?.credential;
  }

  /** A request that is still on its way fills the old slot, which no later call sees. */
  forget(key: string): void {
    this.slots.delete(key);
  }

  private slotOf(caller: Caller): Slot {
    const key = this.source.keyOf(caller);
    let slot = this.slots.get(key);
    if (!slot) {
      slot = {};
      this.slots.set(key, slot);
    }
    return slot;
  }

  private obtain(slot: Slot, caller: Caller, refused?: string): Promise<Credential> {
    slot.pending ??= this.ask(slot, caller, refused).finally(() => (slot.pending = undefined));
    return slot.pending;
  }

  /** Through an outage, a credential serves until it really expires. */
  private async ask(slot: Slot, caller: Caller, refused: string | undefined): Promise<Credential> {
    if (!slot.failure || Date.now() >= slot.failure.until) {
      try {
        slot.credential = await this.source.obtain(caller, refused);
        this.count('obtained');
        return slot.credential;
      } catch (error) {
        if (isNotConnected(error)) {
          slot.credential = undefined;
          throw error;
        }
        this.count('failed');
        slot.failure = { error, until: Date.now() + PAUSE_MS };
      }
    }
    if (slot.credential && Date.now() < slot.credential.expiresAt) return slot.credential;
    throw slot.failure.error;
  }
}
