import { Json } from '../../../../json/json.ts';
import { toBytes } from '../../../../json/splice.ts';
import { Refusal } from '../../../../policy/refusal.ts';
import { type Call, type Caller, CallRecord, NOBODY, ownCall, ownRequest } from '../../../../protocol/call.ts';
import { Fault } from '../../../../protocol/errors.ts';
import { EVENTS } from '../../../../protocol/extensions/events.ts';
import { Message } from '../../../../protocol/message.ts';
import type { ByteBudget } from '../../../../runtime/byte-budget.ts';
import { randomId } from '../../../../state/keys.ts';
import type { ExtensionParts } from '../../extension.ts';
import { asEventsFault, EventSubscription } from '../event-subscription.ts';
import { type Signed, verify } from './signature.ts';
import type { Webhook } from './webhook-store.ts';

const GONE = 410;
/** A server does not try again after these, so a host's are passed on. */
const FINAL_STATUSES = [GONE, 413];

/** What a server sent to the URL of a subscription. */
export interface Delivery extends Signed {
  readonly subscription: string;
  readonly signature: string;
  readonly address: string;
}

export interface Receipt {
  readonly status: number;
  readonly body?: object;
}

interface Parts extends ExtensionParts {
  readonly budget: ByteBudget;
  readonly isRevoked: (caller: Caller) => boolean;
}

/**
 * Takes a server's webhook past policy, and sends it on to the host. The gateway queues nothing: the server is told of
 * success only once the host has accepted the event, and otherwise tries again, on any replica.
 */
export class WebhookRelay {
  constructor(private readonly parts: Parts) {}

  async receive(delivery: Delivery): Promise<Receipt> {
    const { webhooks, budget, telemetry } = this.parts;
    const { subscription: id, signature } = delivery;
    if (!verify(delivery, signature, webhooks.store.serverSecrets(id))) return { status: 401 };
    const body = Json.readStrictly(delivery.body);
    if (!body.isObject) return { status: 400 };
    const webhook = webhooks.isOffered ? await webhooks.store.get(id) : undefined;
    if (!webhook) return { status: GONE };
    // The host's own URL was verified when it subscribed.
    if (body.get('type')?.string === 'verification')
      return { status: 200, body: { challenge: body.get('challenge')?.string } };

    const call = callOf(webhook, delivery, budget);
    try {
      await this.forward(webhook, call, delivery.id, body);
      return { status: 200 };
    } catch (error) {
      const fault = asEventsFault(error, call.record);
      if (fault.kind === 'event_forbidden') return await this.end(webhook, fault);
      telemetry.fault(fault, call.record);
      const status = fault.details.response?.status ?? 0;
      return { status: FINAL_STATUSES.includes(status) ? status : 503 };
    } finally {
      call.reservation.close();
    }
  }

  private async forward(webhook: Webhook, call: Call, id: string, body: Json): Promise<void> {
    const { parts } = this;
    if (parts.isRevoked(call.caller)) throw new Refusal('Your access was revoked.');
    if (webhook.expiresAt <= Date.now()) throw new Fault('unavailable', 'The host has yet to renew its subscription.');
    const target = { server: webhook.server, method: EVENTS.subscribe, kind: 'event', name: webhook.name } as const;
    const definition = webhook.definition === undefined ? undefined : Json.read(Buffer.from(webhook.definition));
    const subscription = new EventSubscription(parts, call, target, webhook.hostName, definition);
    const post = (bytes: Buffer) => this.post(webhook, id, bytes);

    const type = body.get('type')?.string;
    if (!body.get('type')) return void (await subscription.admit(body, post));
    await subscription.authorize();
    if (type === 'gap') return post(toBytes({ type, cursor: subscription.sealed(body.get('cursor')) }));
    if (type !== 'terminated') return;
    const checked = await subscription.guard(Message.notification(EVENTS.terminated, { error: body.get('error') }));
    const withheld = { code: body.get('error')?.get('code')?.number, message: 'The server ended the subscription.' };
    await post(toBytes({ type, error: checked?.params?.get('error') ?? withheld }));
  }

  private async post(webhook: Webhook, id: string, body: Buffer): Promise<void> {
    const undelivered = (details: Fault['details']) =>
      new Fault('event_callback_failed', 'The host did not accept a webhook.', details);
    const { ok, status } = await this.parts.webhooks.callbacks.post(webhook, id, body).catch((cause) => {
      throw undelivered({ cause });
    });
    if (!ok) throw undelivered({ cause: `its callback answered ${status}`, response: { status } });
  }

  /** The caller may no longer have these events. Their host is told once, and finds out anyway when it renews. */
  private async end(webhook: Webhook, { code, message }: Fault): Promise<Receipt> {
    const { webhooks, telemetry } = this.parts;
    const { caller, server, name, requestId } = webhook;
    await webhooks.store.delete(webhook.id);
    const { issuer, subject, email, client } = caller;
    telemetry.audit.event('webhook.ended', {
      issuer,
      subject,
      email,
      client,
      server,
      name,
      requestId,
      reason: message,
    });
    const body = toBytes({ type: 'terminated', error: { code, message } });
    await this.post(webhook, `msg_${randomId()}`, body).catch(() => {});
    return { status: GONE };
  }
}

/** The request that made the subscription, as far as policy reads it. */
function callOf(webhook: Webhook, { address }: Delivery, budget: ByteBudget): Call {
  const { name, endpoint, requestId, expiresAt } = webhook;
  const caller = { ...NOBODY, ...webhook.caller, scopes: new Set(webhook.caller.scopes), expiresAt };
  const request = ownRequest(EVENTS.subscribe, { name, arguments: Buffer.from(webhook.arguments) });
  const record = Object.assign(new CallRecord(requestId, address, endpoint), { server: webhook.server });
  return { ...ownCall(request, budget.reservation(caller.key)), caller, endpoint, record };
}
