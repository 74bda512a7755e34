import rateLimit, { type FastifyRateLimitStore, normalizeIP } from '@fastify/rate-limit';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { callerKey } from '../auth/caller.ts';
import type { TokenHolder } from '../auth/revocations/revocation.ts';
import { Notice } from '../pages/page.ts';
import { tooMany } from '../protocol/errors.ts';
import { SharedCounter } from '../state/counter.ts';
import type { Store } from '../state/store/store.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** A pool of beginnings holds this many times what one address may send. */
const CROWD = 5;
/** So many of an address's beginnings in a minute come from a pool of their own, which busy addresses cannot drain. */
const FIRST_FEW = 10;
const MAX_URL_LENGTH = 6 * 1024;

/** Bounds what strangers, and then those who have signed in, can make the gateway do and keep. */
export function createThrottle(store: Store, perAddress: number) {
  const requests = new SharedCounter(store, 'sign-in-requests');
  /** The plugin's counts, shared by all replicas and all routes. */
  class SharedStore implements FastifyRateLimitStore {
    incr(key: string, done: Parameters<FastifyRateLimitStore['incr']>[1]): void {
      requests.add(key, MINUTE_MS, perAddress).then((count) => done(null, count), done);
    }

    child(): this {
      return this;
    }
  }

  const counter = new SharedCounter(store, 'sign-in');
  async function count(key: string, max: number, windowMs: number, excess: string): Promise<void> {
    const { current, ttl } = await counter.add(key, windowMs, max);
    if (current > max) throw tooMany(excess, ttl);
  }

  return {
    /** Limits the requests from each address to the routes that `app` goes on to add. */
    async limitRequests(app: FastifyInstance) {
      await app.register(rateLimit, {
        store: SharedStore,
        max: perAddress,
        timeWindow: MINUTE_MS,
        errorResponseBuilder: (_request, { ttl }) =>
          tooMany('There are too many sign-in requests from your address.', ttl),
      });
    },

    /** For a request that leaves a record in the store. */
    async beginning({ ip, url }: Pick<FastifyRequest, 'ip' | 'url'>) {
      if (url.length > MAX_URL_LENGTH) {
        throw new Notice(414, 'That link is too long', 'Tell the maker of the application that sent you here.');
      }
      const { current } = await counter.add(`begun:${normalizeIP(ip)}`, MINUTE_MS, FIRST_FEW);
      const pool = current <= FIRST_FEW ? 'pool:first' : 'pool:further';
      await count(pool, perAddress * CROWD, MINUTE_MS, 'Too many sign-ins are beginning.');
    },

    /** Each of these can add to the revocations, which every replica holds in memory. */
    caller(what: 'grants' | 'revocations', { issuer, subject }: TokenHolder): Promise<void> {
      const excess = `This account has made too many ${what} within an hour.`;
      return count(`${what}:${callerKey(issuer, subject)}`, perAddress, HOUR_MS, excess);
    },
  };
}
