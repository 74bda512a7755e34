import { setTimeout as sleep } from 'node:timers/promises';
import { normalizeIP } from '@fastify/rate-limit';
import { LRUCache } from 'lru-cache';
import { type Fault, tooMany, unavailable } from '../protocol/errors.ts';
import { SerialQueue } from '../runtime/serial-queue.ts';
import type { SharedCounter } from '../state/counter.ts';

const MAX_LOOKUPS = 256;
const MAX_QUEUE_LENGTH = 128;
const PAUSE_AFTER_INVALID_MS = 50;

/**
 * The limit on failed authentication. It never refuses a token without checking it, because many callers can share one address:
 * past the limit, bad tokens get 429, and the issuer is asked about that address's opaque tokens one at a time.
 */
export class FailureLimit {
  private readonly exceeded = new LRUCache<string, true>({ max: 4096 });
  private readonly queue = new SerialQueue();
  private lookups = 0;

  constructor(
    private readonly counter: SharedCounter,
    private readonly limit: { max: number; window: number },
  ) {}

  /** Counts a bad token, and returns the fault that replaces its 401 if it is one too many. */
  async count(address: string): Promise<Fault | undefined> {
    const key = normalizeIP(address);
    const { current, ttl } = await this.counter.add(key, this.limit.window, this.limit.max);
    if (current <= this.limit.max) return undefined;
    const leftMs = Math.max(1, ttl);
    this.exceeded.set(key, true, { ttl: leftMs });
    return tooMany('This access token is not valid, and too many such have come from your address.', leftMs);
  }

  /** Looks a token up, after any earlier lookups if its address is over the limit. `undefined` means an invalid token. */
  async pace<T>(address: string, lookUp: () => Promise<T | undefined>): Promise<T | undefined> {
    const key = normalizeIP(address);
    if (!this.exceeded.has(key)) return this.withinCap(lookUp);
    const isFull = this.queue.length(key) >= MAX_QUEUE_LENGTH;
    if (isFull) throw tooMany('Too many tokens from your address await a check.', 1000);
    return new Promise((resolve, reject) => {
      const pauseAfterInvalid = (claims: T | undefined) => {
        resolve(claims);
        return claims ? undefined : sleep(PAUSE_AFTER_INVALID_MS);
      };
      this.queue.run(key, () => this.withinCap(lookUp).then(pauseAfterInvalid, reject));
    });
  }

  private async withinCap<T>(lookUp: () => Promise<T>): Promise<T> {
    if (this.lookups >= MAX_LOOKUPS) throw unavailable('Too many tokens await their issuer. Try again shortly.');
    this.lookups++;
    return lookUp().finally(() => this.lookups--);
  }
}
