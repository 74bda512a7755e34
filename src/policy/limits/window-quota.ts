import type { QuotaClaim, QuotaGrant } from '../../state/store/quota.ts';
import { LocalQuota, type Meter } from './local-quota.ts';

/** What one replica may hold of a limit, and so what its death can waste. */
const PART = 0.01;
/** What it keeps of a block that it is slow to use, so that many such replicas do not starve a busy one. */
const SLOW_PART = 0.0025;
const FIRST_BLOCK = 32;
/** A window closer to its end than this may simply have ended when the claim arrives. */
const RESUME_MS = 2000;

/** This replica's part of the calls in a window. It is reserved in blocks that double while they are used up quickly. */
export class WindowQuota extends LocalQuota {
  private id = 0;
  private block = FIRST_BLOCK;
  private lowWater = 0;
  private claimedAt = Number.NEGATIVE_INFINITY;

  constructor(
    meter: Meter,
    key: string,
    readonly windowMs: number,
  ) {
    super(meter, key);
  }

  get idleMs(): number {
    return Math.min(this.windowMs / 10, 10_000);
  }

  get runningLow(): boolean {
    return this.spare < this.lowWater;
  }

  isDue(now: number): boolean {
    if (!this.has(now)) return false;
    return (
      now - this.usedAt > this.idleMs || (now - this.claimedAt > this.idleMs && this.spare > this.meter.max * SLOW_PART)
    );
  }

  claim(now: number, wanted: boolean): QuotaClaim {
    const { key, id, meter } = this;
    if (now >= this.endsAt) [this.spare, this.left] = [0, meter.max];
    const quick = wanted && now - this.claimedAt < this.idleMs;
    this.block = Math.min(quick ? this.block * 2 : Math.max(FIRST_BLOCK, this.block >> 1), 2 ** 20);
    this.claimedAt = now;

    const short = wanted && (this.spare === 0 || this.runningLow);
    const returned = short ? 0 : Math.max(0, this.spare - (wanted ? this.allowance(SLOW_PART) : 0));
    this.spare -= returned;
    const extra = short ? Math.max(0, Math.min(this.block, this.allowance(PART) - this.spare)) : 0;
    const ttlMs = Math.floor(this.endsAt - now);
    const resume = id !== 0 && ttlMs > RESUME_MS ? { used: meter.max - this.left, ttlMs } : undefined;
    return { kind: 'window', key, max: meter.max, ttlMs: this.windowMs, extra, id, returned, resume };
  }

  settle({ id, extra, left, ttlMs }: QuotaGrant, askedAt: number, refused: boolean): void {
    this.spare = (id === this.id ? this.spare : 0) + extra;
    this.lowWater = this.spare >> 2;
    this.id = id;
    this.left = left;
    // Counted from when we asked, so that it never ends later here than in the store.
    this.endsAt = askedAt + ttlMs;
    // Another replica may yet give some back.
    this.refusedUntil = refused ? askedAt + Math.min(ttlMs, this.windowMs / 20, 1000) : 0;
  }

  countLocally(now: number): void {
    if (now >= this.endsAt) {
      this.id = this.spare = 0;
      this.left = this.meter.max;
      this.endsAt = now + this.windowMs;
    }
    if (this.spare > 0 || this.left === 0) return;
    this.left--;
    this.spare++;
  }
}
