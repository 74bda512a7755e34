import { z } from 'zod';
import { registeredClient } from '../clients/registration.ts';
import { identity } from '../login/identity.ts';

/** What a person let a client do. */
const consent = z.object({
  person: identity,
  client: z.string(),
  clientName: z.string().optional(),
  resource: z.string(),
  scopes: z.array(z.string()),
});

/**
 * One record serves a grant for life. Its refresh tokens are numbered and signed with its own `secret`, so an old one
 * is recognised without being kept, and two replicas arrive at the same successor.
 */
export const grantRecord = consent.extend({
  id: z.string(),
  secret: z.string(),
  expiresAt: z.number(),
  /** The number of the current refresh token. Until the authorization code is redeemed, 0. */
  generation: z.number(),
  /** When the latest generations were spent, newest first. */
  spentAt: z.array(z.number()),
});

export type Consent = z.output<typeof consent>;
export type Grant = z.output<typeof grantRecord>;
export type SignedInHost = ReturnType<typeof signedInHost>;

/** A redeemed grant as its person may see it. A host that is in use refreshes within each access token's lifetime. */
export function signedInHost({
  id,
  client,
  clientName,
  resource,
  scopes,
  expiresAt,
  spentAt: [lastUsedAt = 0],
}: Grant) {
  const name = clientName ?? registeredClient(client)?.name ?? client;
  return { id, client, name, resource, scopes, lastUsedAt, expiresAt };
}
