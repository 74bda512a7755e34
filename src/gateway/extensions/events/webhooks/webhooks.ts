import type { Config } from '../../../../config/schema/config.ts';
import { canonical } from '../../../../json/canonical.ts';
import type { Json } from '../../../../json/json.ts';
import type { Outbound } from '../../../../net/outbound.ts';
import { Fault } from '../../../../protocol/errors.ts';
import type { Message } from '../../../../protocol/message.ts';
import { amend } from '../../../../protocol/results.ts';
import { digest } from '../../../../runtime/digest.ts';
import type { State } from '../../../../state/state.ts';
import type { EventSubscription, Send } from '../event-subscription.ts';
import { Callbacks } from './callbacks.ts';
import { isSecret } from './signature.ts';
import { GRACE_MS, type Webhook, WebhookStore } from './webhook-store.ts';

export const WEBHOOK_PATH = '/webhooks';

const MAX_URL_LENGTH = 2048;
const MAX_LIFETIME_MS = 24 * 3_600_000;
const ROTATION_MS = 5 * 60_000;

/** Answers `events/subscribe` and `events/unsubscribe`. A server is given a URL and a secret of the gateway's, never the host's. */
export class Webhooks {
  readonly isOffered: boolean;
  readonly store: WebhookStore;
  readonly callbacks: Callbacks;
  private readonly baseUrl: string;

  constructor({ config, state, outbound }: { config: Config; state: State; outbound: Outbound }) {
    this.isOffered = config.events.webhooks;
    this.store = new WebhookStore(state);
    this.callbacks = new Callbacks(outbound.guarded(config.events.callbackOrigins));
    this.baseUrl = config.publicUrl + WEBHOOK_PATH;
  }

  /** Makes or renews a subscription. It lasts no longer than the caller's token, whose claims the rules go by. */
  async subscribe(subscription: EventSubscription, request: Message, delivery: Json | undefined, send: Send) {
    const webhook = webhookOf(subscription, delivery);
    const { id, secret, expiresAt } = webhook;
    const earlier = await this.store.get(id);
    if (!earlier) await this.callbacks.challenge(webhook);
    const isRotated = earlier !== undefined && earlier.secret !== secret;
    const previous = isRotated ? { secret: earlier.secret, until: Date.now() + ROTATION_MS } : earlier?.previous;
    // A server may deliver before it answers.
    await this.store.put({ ...webhook, previous });

    const ttlMs = Math.min(request.params?.get('ttlMs')?.number ?? Infinity, expiresAt - Date.now() + GRACE_MS);
    const own = { mode: 'webhook', url: this.urlOf(id), secret: this.store.serverSecrets(id)[0] };
    let response: Message | undefined;
    try {
      response = await send({ request: withParams(request, { delivery: own, ttlMs }) });
    } finally {
      if (!earlier && response?.outcome !== 'ok') await this.store.delete(id);
    }
    const { result } = response;
    if (!result || response.outcome !== 'ok') return response;
    const granted = Date.parse(result.get('refreshBefore')?.string ?? '') || expiresAt;
    const refreshBefore = new Date(Math.min(granted, expiresAt)).toISOString();
    return response.edit((splice) =>
      subscription.sealCursorIn(splice.merge(result, [], { id, refreshBefore }), result),
    );
  }

  async unsubscribe(subscription: EventSubscription, request: Message, delivery: Json | undefined, send: Send) {
    const id = idOf(subscription, urlIn(delivery));
    if (!(await this.store.get(id))) {
      throw new Fault('event_not_found', 'You have no such subscription.', { data: { kind: 'subscription' } });
    }
    await this.store.delete(id);
    return send({ request: withParams(request, { delivery: { url: this.urlOf(id) } }) });
  }

  private urlOf(id: string): string {
    return `${this.baseUrl}/${id}`;
  }
}

function webhookOf(subscription: EventSubscription, delivery: Json | undefined): Webhook {
  const { call, target, hostName, definition } = subscription;
  const { token: _, expiresAt, scopes, ...caller } = call.caller;
  const url = urlIn(delivery);
  const secret = delivery?.get('secret')?.string ?? '';
  if (delivery?.get('mode')?.string !== 'webhook') throw invalid('delivery.mode must be "webhook".');
  if (!isSecret(secret)) throw invalid('delivery.secret must be "whsec_" and the Base64 of 24 to 64 bytes.');
  return {
    format: 1,
    id: idOf(subscription, url),
    caller: { ...caller, scopes: [...scopes] },
    requestId: call.record.requestId,
    endpoint: call.endpoint,
    server: target.server,
    name: target.name,
    hostName,
    arguments: argumentsOf(subscription),
    definition: definition?.text,
    url,
    secret,
    expiresAt: Math.floor(Math.min(expiresAt, Date.now() + MAX_LIFETIME_MS)),
  };
}

/** Subscribing again with the same type, arguments and URL renews. The caller is part of the id, so no other can. */
function idOf(subscription: EventSubscription, url: string): string {
  const { call, target } = subscription;
  const identity = [call.caller.key, call.endpoint, target.server, target.name, argumentsOf(subscription), url];
  return `sub_${digest(JSON.stringify(identity), 16)}`;
}

function argumentsOf({ call }: EventSubscription): string {
  const given = call.request.params?.get('arguments');
  return given ? canonical(given) : '{}';
}

function urlIn(delivery: Json | undefined): string {
  const text = delivery?.get('url')?.string ?? '';
  const url = text.length <= MAX_URL_LENGTH ? URL.parse(text) : null;
  if (url && !url.username && !url.password) return text;
  throw invalid(`delivery.url must be an absolute URL of at most ${MAX_URL_LENGTH} characters, with no credentials.`);
}

/** `amend` also removes a `Delivery`, which some servers would read in place of ours. */
function withParams(request: Message, fields: object): Message {
  return request.edit((splice) => splice.replace(request.params as Json, amend(request.params, fields)));
}

function invalid(message: string): Fault {
  return new Fault('invalid_params', message);
}
