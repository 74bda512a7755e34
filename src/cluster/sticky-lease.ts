import { backoffMs } from '../runtime/backoff.ts';
import type { Lease, Leases } from './leases.ts';
import type { Box } from './mailbox/mailbox.ts';
import { gone } from './mailbox/rpc.ts';

export interface StickyLeaseOptions {
  readonly leaseMs?: number | undefined;
  /** What it stands for must stop before the lease runs out, even if no one can say whether another wants it. */
  readonly exclusive?: boolean;
  onLost(): void;
  onRegained?(): void;
}

/**
 * A lease with an address behind it. A store that is away or was emptied loses the lease, which is no reason to lose
 * what it stood for: the claim lasts until another replica turns out to have taken it.
 */
export class StickyLease {
  private lease: Lease | undefined;
  private regaining: Promise<void> | undefined;
  private state: 'kept' | 'released' | 'lost' = 'kept';

  constructor(
    private readonly leases: Leases,
    private readonly name: string,
    private readonly box: Box,
    private readonly terms: StickyLeaseOptions,
  ) {}

  async acquire(): Promise<boolean> {
    this.lease = await this.leases.acquire(this.name, this.box.address, () => this.insist(1), this.terms.leaseMs);
    return this.lease !== undefined;
  }

  /** A promise only while the lease is in doubt. It rejects if the store is still away, or another replica has it. */
  confirm(): Promise<void> | undefined {
    if (this.lease?.held || this.state === 'released') return undefined;
    this.regaining ??= this.regain().finally(() => (this.regaining = undefined));
    return this.regaining;
  }

  /** Turns new calls away at once, and lets another replica take over once `stopped` has resolved. */
  async release(stopped?: Promise<void>): Promise<void> {
    this.state = 'released';
    this.box.close();
    await stopped;
    await this.regaining?.catch(() => {});
    await this.lease?.release();
  }

  private async regain(): Promise<void> {
    if (this.state === 'kept') {
      // The record may have outlasted the outage that kept it from being renewed.
      await this.leases.evict(this.name, this.box.address);
      if (await this.acquire()) return this.terms.onRegained?.();
      this.lose();
    }
    throw gone(true);
  }

  private insist(attempt: number): void {
    if (this.state !== 'kept') return;
    this.confirm()?.catch(() => {
      if (this.terms.exclusive) this.lose();
      else setTimeout(() => this.insist(attempt + 1), backoffMs(attempt, 100, 500)).unref();
    });
  }

  private lose(): void {
    if (this.state !== 'kept') return;
    this.state = 'lost';
    this.terms.onLost();
  }
}
