import { LRUCache } from 'lru-cache';
import { toBytes } from '../../../../json/splice.ts';
import type { Fetch } from '../../../../net/bounded-fetch.ts';
import { RefusedAddress } from '../../../../net/guard.ts';
import { Fault } from '../../../../protocol/errors.ts';
import { JSON_TYPE } from '../../../../protocol/http/headers.ts';
import { randomId } from '../../../../state/keys.ts';
import { sign } from './signature.ts';
import type { Webhook } from './webhook-store.ts';

const MAX_FAILED_CHALLENGES = 10;
const WINDOW_MS = 60_000;

/** Sends signed requests to hosts' callback URLs. */
export class Callbacks {
  /** By caller. A challenge counts as failed until it is answered. */
  private readonly failures = new LRUCache<string, { count: number }>({ max: 10_000, ttl: WINDOW_MS });

  /** `fetch` refuses addresses that a host may not choose, and follows no redirect of a POST. */
  constructor(private readonly fetch: Fetch) {}

  post({ id: subscription, url, secret, previous }: Webhook, id: string, body: Buffer): Promise<Response> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const secrets = previous && previous.until > Date.now() ? [secret, previous.secret] : [secret];
    const headers = {
      'content-type': JSON_TYPE,
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': secrets.map((each) => sign({ id, timestamp, body }, each)).join(' '),
      'x-mcp-subscription-id': subscription,
    };
    return this.fetch(url, { method: 'POST', headers, body: new Uint8Array(body) });
  }

  /** Throws unless the URL echoes a challenge, so that no one can have events sent to a stranger. */
  async challenge(webhook: Webhook): Promise<void> {
    const { key } = webhook.caller;
    const failures = this.failures.get(key) ?? { count: 0 };
    if (failures.count >= MAX_FAILED_CHALLENGES) {
      const data = { limit: 'verification', retryAfterMs: Math.ceil(this.failures.getRemainingTTL(key)) };
      throw new Fault('event_limit', 'Too many of your callback URLs have failed verification.', { data });
    }
    if (failures.count++ === 0) this.failures.set(key, failures);

    const challenge = randomId();
    const body = toBytes({ type: 'verification', challenge });
    const response = await this.post(webhook, `msg_${randomId()}`, body).catch((error) => {
      if (error instanceof RefusedAddress) throw new Fault('invalid_params', `delivery.url: ${error.message}`);
      throw failed(reasonFor(error), error);
    });
    const echo = (await response.json().catch(() => undefined)) as { challenge?: unknown } | undefined;
    if (!response.ok || echo?.challenge !== challenge) throw failed('challenge_failed');
    failures.count--;
  }
}

function failed(reason: string, cause?: unknown): Fault {
  return new Fault('event_callback_failed', `The callback URL failed verification: ${reason}.`, {
    data: { reason },
    cause,
  });
}

/** One of the extension's categories, which say no more about the network than a host needs. */
function reasonFor({ name, code = '' }: NodeJS.ErrnoException): string {
  if (/timeout/i.test(name)) return 'timeout';
  return /CERT|TLS|SSL|SIGNATURE/.test(code) ? 'tls_error' : 'connection_refused';
}
