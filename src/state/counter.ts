import { LRUCache } from 'lru-cache';
import { QUOTA_PREFIX } from './store/quota.ts';
import type { Store } from './store/store.ts';

const MAX_KEYS = 10_000;

/** Counts events for each key in a window that begins with the first, over all replicas. */
export class SharedCounter {
  private readonly seen = new LRUCache<string, { current: number; endsAt: number }>({ max: MAX_KEYS });

  constructor(
    private readonly store: Store,
    private readonly name: string,
  ) {}

  /**
   * Adds one, and gives the count and the milliseconds left. It never rejects: while the store is unavailable, and once the
   * count is past `max`, the replica counts on by itself.
   */
  async add(key: string, windowMs: number, max = Number.MAX_SAFE_INTEGER): Promise<{ current: number; ttl: number }> {
    const now = performance.now();
    let count = this.seen.get(key);
    if (!count || count.endsAt <= now) count = { current: 0, endsAt: now + windowMs };
    this.seen.set(key, count);
    const own = ++count.current;

    const shared = own <= max ? await this.share(key, windowMs) : undefined;
    if (!shared) return { current: own, ttl: Math.ceil(count.endsAt - now) };
    count.current = Math.max(count.current, shared.current);
    count.endsAt = now + shared.ttl;
    return shared;
  }

  private async share(name: string, ttlMs: number): Promise<{ current: number; ttl: number } | undefined> {
    const key = `${QUOTA_PREFIX}${this.name}:${name}`;
    const max = 2 ** 32;
    const claim = { kind: 'window', key, max, ttlMs, extra: 0, id: 0, returned: 0 } as const;
    const settled = await this.store.reserve({ claims: [claim], calls: [[0]] }).catch(() => undefined);
    const grant = settled?.grants[0];
    return grant && { current: max - grant.left, ttl: grant.ttlMs };
  }
}
