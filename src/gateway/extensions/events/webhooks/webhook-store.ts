import { createHmac } from 'node:crypto';
import { z } from 'zod';
import type { State } from '../../../../state/state.ts';
import { secretOf } from './signature.ts';

/** A record outlasts its grant by this much, so that events wait at the server for a host that renews late. */
export const GRACE_MS = 15 * 60_000;

const stored = z.object({
  format: z.literal(1),
  id: z.string(),
  /** The caller as they were when they last subscribed, without their token. */
  caller: z.object({
    issuer: z.string(),
    subject: z.string(),
    key: z.string(),
    email: z.string().optional(),
    client: z.string().optional(),
    clientName: z.string().optional(),
    groups: z.array(z.string()).readonly(),
    machine: z.boolean(),
    scopes: z.array(z.string()),
    claims: z.record(z.string(), z.unknown()),
  }),
  requestId: z.string(),
  endpoint: z.string(),
  server: z.string(),
  /** The event type, as its server and as the host name it. */
  name: z.string(),
  hostName: z.string(),
  /** JSON text, for the rules. */
  arguments: z.string(),
  definition: z.string().optional(),
  url: z.string(),
  secret: z.string(),
  /** The host's last secret, which also signs for a while. */
  previous: z.object({ secret: z.string(), until: z.number() }).optional(),
  expiresAt: z.number(),
});

export type Webhook = z.infer<typeof stored>;

/** Hosts' webhook subscriptions, encrypted in the store so that any replica can relay for them. */
export class WebhookStore {
  constructor(private readonly state: Pick<State, 'vault' | 'keys'>) {}

  get(id: string): Promise<Webhook | undefined> {
    return this.state.vault.read(keyOf(id), stored);
  }

  put(webhook: Webhook): Promise<void> {
    return this.state.vault.put(keyOf(webhook.id), JSON.stringify(webhook), webhook.expiresAt - Date.now() + GRACE_MS);
  }

  delete(id: string): Promise<void> {
    return this.state.vault.delete(keyOf(id));
  }

  /** What a server signs with, newest first. They are derived, so a forged request is refused without a look at the store. */
  serverSecrets(id: string): string[] {
    return this.state.keys.derive('webhook').map((key) => secretOf(createHmac('sha256', key).update(id).digest()));
  }
}

function keyOf(id: string): string {
  return `webhook:${id}`;
}
