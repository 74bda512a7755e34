import { LRUCache } from 'lru-cache';
import { tooMany } from '../../../protocol/errors.ts';

const MAX_MESSAGES = 2000;
const WINDOW_MS = 60_000;

/**
 * Limits a caller's pings, settings and notifications, many of which reach the store and every replica. It is separate
 * from `limits`, so that pings use up no one's quota, and a caller who has none left can still cancel.
 */
export class ControlRateLimit {
  private readonly spent = new LRUCache<string, { count: number }>({ max: 10_000, ttl: WINDOW_MS });

  spend(caller: string): void {
    const spent = this.spent.get(caller);
    if (!spent) this.spent.set(caller, { count: 1 });
    else if (++spent.count > MAX_MESSAGES) {
      const message = `You have sent ${MAX_MESSAGES} pings, settings and notifications in a minute, which is the limit.`;
      throw tooMany(message, this.spent.getRemainingTTL(caller));
    }
  }
}
