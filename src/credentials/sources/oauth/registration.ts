import { z } from 'zod';
import type { Fetch } from '../../../net/bounded-fetch.ts';
import type { IssuerMetadata } from '../../../net/discovery.ts';
import type { UpstreamContext } from '../../../upstream/upstream.ts';
import { Declined } from '../../faults.ts';
import type { IssuerClient } from '../../issuer/client-authentication.ts';
import { clientRecord } from './records.ts';
import { addressesOf, clientMetadata } from './urls.ts';

/** Each connection keeps the client that it was made with, so one that is forgotten here harms no one. */
const REUSED_FOR_MS = 30 * 86_400_000;
/** In order of preference. */
const METHODS = { none: 'none', client_secret_post: 'post', client_secret_basic: 'basic' } as const;

type Method = keyof typeof METHODS;

/** RFC 7591 §3.2. */
const answer = z.object({
  client_id: z.string().min(1).optional(),
  client_secret: z.string().nullish(),
  client_secret_expires_at: z.number().nullish(),
  token_endpoint_auth_method: z.enum(Object.keys(METHODS) as Method[]).nullish(),
  error: z.string().optional(),
  error_description: z.string().nullish(),
});

/** The gateway's client at this issuer, which is registered on first use, or anew if the stored one is `maybeForgotten`. */
export async function registeredClient(
  metadata: IssuerMetadata,
  maybeForgotten: string | undefined,
  fetch: Fetch,
  { name, publicUrl, state }: UpstreamContext,
): Promise<IssuerClient> {
  const key = `registration:${state.keys.digest('registration', `${metadata.issuer} ${addressesOf(publicUrl, name).callback}`)}`;
  const known = await state.vault.read(key, clientRecord);
  if (known && known.id !== maybeForgotten) return known;

  const offered = [metadata.token_endpoint_auth_methods_supported].flat();
  const method = (Object.keys(METHODS) as Method[]).find((each) => offered.includes(each)) ?? 'client_secret_basic';
  const response = await fetch(String(metadata.registration_endpoint), {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify({ ...clientMetadata(publicUrl, name), token_endpoint_auth_method: method }),
  });
  const { data } = answer.safeParse(await response.json().catch(() => undefined));
  if (data?.error) throw new Declined(data.error, data.error_description);
  if (!response.ok || !data?.client_id) {
    throw new Error(`${metadata.issuer} answered ${response.status} to a registration. Set auth.clientId.`);
  }

  const authentication = METHODS[data.token_endpoint_auth_method ?? method];
  const client = { id: data.client_id, secret: data.client_secret ?? undefined, authentication };
  // Half of a secret's life is left for the connections that are made with it.
  const usableMs = data.client_secret_expires_at
    ? (data.client_secret_expires_at * 1000 - Date.now()) / 2
    : REUSED_FOR_MS;
  if (usableMs >= 1) await state.vault.put(key, JSON.stringify(client), Math.floor(Math.min(usableMs, REUSED_FOR_MS)));
  return client;
}
