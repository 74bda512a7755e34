import rateLimit, { type FastifyRateLimitStore, normalizeIP } from '@fastify/rate-limit';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { TokenHolder } from '../auth/revocations/revocation.ts';
import { Notice } from '../pages/page.ts';
import { callerKey } from '../protocol/call.ts';
import { tooMany } from '../protocol/errors.ts';
import { SharedCounter } from '../state/counter.ts';
import type { Store } from '../state/store/store.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** Each of the two limits on new sign-ins, over all addresses, is this many times the limit of one address. */
const TOTAL_MULTIPLE = 5;
/** Each address's first sign-ins of a minute count against a separate limit, which busy addresses cannot use up. */
const FIRST_PER_ADDRESS = 10;
const MAX_URL_LENGTH = 6 * 1024;

/** The rate limits of the authorization server: by address, over all new sign-ins, and by caller. */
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

    /** Counts a request that begins a sign-in, which leaves a record in the store. */
    async beginning({ ip, url }: Pick<FastifyRequest, 'ip' | 'url'>) {
      if (url.length > MAX_URL_LENGTH) {
        throw new Notice(414, 'That link is too long', 'Tell the maker of the application that sent you here.');
      }
      const { current } = await counter.add(`begun:${normalizeIP(ip)}`, MINUTE_MS, FIRST_PER_ADDRESS);
      const pool = current <= FIRST_PER_ADDRESS ? 'pool:first' : 'pool:further';
      await count(pool, perAddress * TOTAL_MULTIPLE, MINUTE_MS, 'Too many sign-ins are beginning.');
    },

    /** Counts a caller's grants or revocations. Each can add to the revocations, which every replica holds in memory. */
    caller(what: 'grants' | 'revocations', { issuer, subject }: TokenHolder): Promise<void> {
      const excess = `This account has made too many ${what} within an hour.`;
      return count(`${what}:${callerKey(issuer, subject)}`, perAddress, HOUR_MS, excess);
    },
  };
}
