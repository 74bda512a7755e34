import { Cancellation } from '../runtime/cancellation.ts';
import { retry } from '../runtime/retry.ts';
import { SingleFlight } from '../runtime/single-flight.ts';
import type { Lease, Leases } from './leases.ts';
import type { Box } from './mailbox/mailbox.ts';
import { gone } from './mailbox/rpc.ts';

export interface StickyLeaseOptions {
  readonly leaseMs?: number | undefined;
  /** What it protects must stop before the lease runs out, even if no one can say whether another wants it. */
  readonly exclusive?: boolean;
  onLost(): void;
  onRegained?(): void;
}

/**
 * A lease that is acquired again when an outage or an emptied store has ended it. What it protects is given up only when
 * another replica turns out to have taken the lease.
 */
export class StickyLease {
  private lease: Lease | undefined;
  private readonly regaining = new SingleFlight<void>();
  /** Cancelled once it is released or lost. */
  private readonly cancellation = new Cancellation();
  private released = false;

  constructor(
    private readonly leases: Leases,
    private readonly name: string,
    private readonly box: Box,
    private readonly options: StickyLeaseOptions,
  ) {}

  async acquire(): Promise<boolean> {
    this.lease = await this.leases.acquire(this.name, this.box.address, () => this.recover(), this.options.leaseMs);
    return this.lease !== undefined;
  }

  /** Takes it from whoever has it. While the store is unavailable, it goes on trying for a free one in the background. */
  async takeOver(onEvicted: (address: string) => void): Promise<void> {
    try {
      while (!(await this.acquire())) {
        const holder = await this.leases.holder(this.name);
        if (holder) await this.leases.evict(this.name, holder.address).then(() => onEvicted(holder.address));
      }
    } catch {
      this.recover();
    }
  }

  /** A promise only while the lease is in doubt. It rejects if the store is still unavailable, or another replica has it. */
  confirm(): Promise<void> | undefined {
    if (this.lease?.held || this.released) return undefined;
    return this.regaining.run(this.name, () => this.regain());
  }

  /** Refuses new calls at once, and lets another replica take over once `stopped` has resolved. */
  async release(stopped?: Promise<void>): Promise<void> {
    this.released = true;
    this.cancellation.cancel();
    this.box.close();
    await stopped;
    await this.regaining.get(this.name)?.catch(() => {});
    await this.lease?.release();
  }

  private async regain(): Promise<void> {
    if (!this.cancellation.reason) {
      // The record may have outlasted the outage that kept it from being renewed.
      await this.leases.evict(this.name, this.box.address);
      if (await this.acquire()) return this.options.onRegained?.();
      this.lose();
    }
    throw gone(true);
  }

  private recover(): void {
    const { exclusive, leaseMs = 0 } = this.options;
    const retries = { cancellation: this.cancellation, maxMs: Math.max(500, leaseMs / 50), when: () => !exclusive };
    retry(async () => this.confirm(), retries).catch(() => this.lose());
  }

  private lose(): void {
    if (this.cancellation.reason) return;
    this.cancellation.cancel();
    this.options.onLost();
  }
}
