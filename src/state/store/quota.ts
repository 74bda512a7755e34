/** The tag keeps all counts in one Cluster slot, so that any of them can change in one step. */
export const QUOTA_PREFIX = '{quota}:';

/** A claim gets at most this part of what is left as `extra`, so that blocks shrink to nothing near the limit. */
export const EXTRA_DIVISOR = 8;

interface Count {
  /** Starts with `QUOTA_PREFIX`. */
  readonly key: string;
  readonly max: number;
  readonly ttlMs: number;
  /** Units to take for later calls, if there are plenty. */
  readonly extra: number;
}

/** A count that starts with its first unit and ends `ttlMs` later. */
export interface WindowClaim extends Count {
  readonly kind: 'window';
  /** The window as the claimant last saw it, and unused units to give back to that window. */
  readonly id: number;
  readonly returned: number;
  /** Brings that window back, if the store has lost it. */
  readonly resume?: { readonly used: number; readonly ttlMs: number } | undefined;
}

/** A count that is the sum of what each holder last said it held. Its word stands for `ttlMs`. */
export interface SlotsClaim extends Count {
  readonly kind: 'slots';
  readonly holder: string;
  readonly held: number;
}

export type QuotaClaim = WindowClaim | SlotsClaim;

export interface QuotaGrant {
  /** Tells one window from the next. It is 0 for slots, and for a window that has not begun. */
  readonly id: number;
  readonly extra: number;
  readonly left: number;
  readonly ttlMs: number;
}

/** Each call lists claims by position, and takes one unit from all of them or from none. */
export interface Reservation {
  readonly claims: readonly QuotaClaim[];
  readonly calls: ReadonlyArray<readonly number[]>;
}

export interface Settlement {
  readonly grants: QuotaGrant[];
  /** For each call, the position of the claim that refused it, or -1. */
  readonly refusals: number[];
}
