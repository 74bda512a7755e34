import type { QuotaClaim, QuotaGrant } from '../../state/store/quota.ts';
import { LocalQuota, type Meter } from './local-quota.ts';

/** How long the slots of a dead replica stay taken. */
const SLOT_TTL_MS = 10_000;
const RENEW_MS = SLOT_TTL_MS / 4;
/** What one replica may keep spare of a cap. */
const PART = 0.04;
const REFUSAL_MS = 100;

/** This replica's part of the calls in flight. Each claim states all that the replica holds, so a lost one is fixed by the next. */
export class ConcurrencyQuota extends LocalQuota {
  inUse = 0;
  readonly idleMs = 1000;
  readonly runningLow = false;
  /** What the store was last told, and when. */
  private told = 0;
  private toldAt = 0;

  constructor(
    meter: Meter,
    key: string,
    private readonly holder: string,
  ) {
    super(meter, key);
  }

  override take(): void {
    this.spare--;
    this.inUse++;
  }

  /** Also ends a call. */
  override putBack(): void {
    this.spare++;
    this.inUse--;
  }

  get hasTooMany(): boolean {
    return this.spare > this.allowance(PART);
  }

  override canForget(now: number): boolean {
    return this.inUse === 0 && super.canForget(now);
  }

  isDue(now: number): boolean {
    if (this.hasTooMany || (this.spare > 0 && now - this.usedAt > this.idleMs)) return true;
    return this.inUse + this.told > 0 && now - this.toldAt > RENEW_MS;
  }

  claim(now: number, wanted: boolean): QuotaClaim {
    const allowance = wanted ? this.allowance(PART) : 0;
    this.spare = now < this.endsAt ? Math.min(this.spare, allowance) : 0;
    const { key, holder, meter } = this;
    const [held, extra] = [this.inUse + this.spare, allowance - this.spare];
    this.told = Math.max(this.told, 1);
    return { kind: 'slots', key, max: meter.max, ttlMs: SLOT_TTL_MS, extra, holder, held };
  }

  settle({ extra, left }: QuotaGrant, askedAt: number, refused: boolean): void {
    this.spare += extra;
    this.left = left;
    this.told = this.inUse + this.spare;
    this.toldAt = askedAt;
    this.endsAt = askedAt + SLOT_TTL_MS * 0.8;
    this.refusedUntil = refused ? askedAt + REFUSAL_MS : 0;
  }

  countLocally(): void {
    this.spare = this.inUse < this.meter.max ? 1 : 0;
    // The store never granted it, so it does not outlast the outage.
    this.endsAt = 0;
    this.toldAt = Number.NEGATIVE_INFINITY;
  }
}
