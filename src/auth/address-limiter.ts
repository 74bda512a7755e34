import rateLimit, { type FastifyRateLimitStore } from '@fastify/rate-limit';
import Fastify, { type FastifyRequest } from 'fastify';
import { UNCOMPILED } from '../net/uncompiled.ts';
import { lazy } from '../runtime/lazy.ts';
import type { SharedCounter } from '../state/counter.ts';

/** Counts one event. Resolves with the milliseconds left of the window if the address is over its limit, or with 0. */
export type AddressLimiter = (address: string) => Promise<number>;

/**
 * `@fastify/rate-limit` on a counter that replicas share. Calls to `/mcp` do not pass through Fastify's hooks, so the
 * plugin lives on an instance of its own that serves nothing.
 */
export function addressLimiter(counter: SharedCounter, max: number, windowMs: number): AddressLimiter {
  class SharedStore implements FastifyRateLimitStore {
    incr(key: string, done: Parameters<FastifyRateLimitStore['incr']>[1]): void {
      counter.add(key, windowMs, max).then((count) => done(null, count), done);
    }

    child(): this {
      return this;
    }
  }

  const limiter = lazy(async () => {
    const app = Fastify(UNCOMPILED);
    await app.register(rateLimit, { global: false, store: SharedStore, max, timeWindow: windowMs });
    return app.createRateLimit();
  });
  return async (ip) => {
    const limit = await limiter();
    const outcome = await limit({ ip, routeOptions: {} } as FastifyRequest);
    return !outcome.isAllowed && outcome.isExceeded ? Math.max(1, outcome.ttl) : 0;
  };
}
