import { EXTRA_DIVISOR, type QuotaClaim, type QuotaGrant } from '../../state/store/quota.ts';

/** One count of one configured limit: calls in a window, or calls in flight when there is no `windowMs`. */
export interface Meter {
  readonly name: string;
  readonly max: number;
  readonly windowMs: number | undefined;
  /** Its `RateLimit-Policy` header. */
  readonly policy: string;
}

/** A quota that nothing has used for this long is forgotten. The store still has its count. */
const FORGET_MS = 60_000;

/** What this replica has reserved of one count, for one user, client or everyone. Times are `performance.now()`. */
export abstract class LocalQuota {
  /** Units that are reserved in the store and not yet used. */
  spare = 0;
  /** Units that no replica had reserved, when we last asked. */
  left: number;
  /** When the reservation lapses. */
  endsAt = 0;
  /** After a refusal, the store is not asked again until then. */
  refusedUntil = 0;
  usedAt = 0;
  /** Calls that wait for the store. */
  waiting = 0;
  /** Whether a claim is queued or on its way. */
  claiming = false;

  constructor(
    readonly meter: Meter,
    protected readonly key: string,
  ) {
    this.left = meter.max;
  }

  has(now: number): boolean {
    return this.spare > 0 && now < this.endsAt;
  }

  /** Spends a spare unit. */
  take(): void {
    this.spare--;
  }

  /** Undoes `take`. */
  putBack(): void {
    this.spare++;
  }

  canForget(now: number): boolean {
    return now - this.usedAt > FORGET_MS && this.waiting === 0 && !this.claiming;
  }

  /** The most to keep spare: a small part of the limit, and less as the limit nears. */
  protected allowance(part: number): number {
    return Math.floor(Math.min(this.meter.max * part, (this.left + this.spare) / EXTRA_DIVISOR));
  }

  /** Whether to claim before a call has to wait. */
  abstract get runningLow(): boolean;
  /** Whether there is something to give back or to renew. */
  abstract isDue(now: number): boolean;
  /** `wanted`: calls are using it, so ask for more. Otherwise give back all that is spare. */
  abstract claim(now: number, wanted: boolean): QuotaClaim;
  abstract settle(grant: QuotaGrant, askedAt: number, refused: boolean): void;
  /** While the store is unavailable: makes one unit spare, if this replica's own count leaves one. */
  abstract countLocally(now: number): void;
  /** How long after its last call it gives back what is spare. */
  abstract get idleMs(): number;
}
