import type { Json } from '../json/json.ts';

/** How long a result may be kept, and for whom. */
export interface Freshness {
  /** On the clock of `performance.now()`. */
  readonly expiresAt: number;
  readonly isPublic: boolean;
}

/** A result without hints is stale at once, and private. */
export function freshnessOf(result: Json | undefined): Freshness {
  const ttlMs = Math.min(result?.get('ttlMs')?.number ?? 0, Number.MAX_SAFE_INTEGER);
  return { expiresAt: performance.now() + ttlMs, isPublic: result?.get('cacheScope')?.string === 'public' };
}

export function lasting(ttlMs: number, isPublic: boolean): Freshness {
  return { expiresAt: performance.now() + ttlMs, isPublic };
}

/** A whole promises no more than any of its parts. */
export function narrowest(parts: readonly Freshness[]): Freshness {
  if (parts.length === 0) return lasting(0, false);
  return {
    expiresAt: parts.reduce((soonest, part) => Math.min(soonest, part.expiresAt), Number.POSITIVE_INFINITY),
    isPublic: parts.every((part) => part.isPublic),
  };
}

export function isFresh({ expiresAt }: Freshness): boolean {
  return expiresAt > performance.now();
}

/** The fields of a result that say what is left of its freshness. */
export function hintsOf({ expiresAt, isPublic }: Freshness): { ttlMs: number; cacheScope: string } {
  return { ttlMs: Math.max(Math.ceil(expiresAt - performance.now()), 0), cacheScope: isPublic ? 'public' : 'private' };
}
