import type { JSONWebKeySet } from 'jose';
import type { Fetch } from '../../net/bounded-fetch.ts';
import { discoverIssuer } from '../../net/discovery.ts';
import type { Outbound } from '../../net/outbound.ts';

export interface KeySource {
  issuer: string;
  jwksUri?: string | undefined;
}

/** A URL of an issuer, and the `fetch` that may reach it. */
export interface IssuerEndpoint {
  url: string;
  fetch: Fetch;
}

/** A configured URL is trusted. One found by discovery must be public, or on the issuer's own origin. */
export async function locate(
  issuer: string,
  field: 'jwks_uri' | 'introspection_endpoint',
  configured: string | undefined,
  outbound: Outbound,
): Promise<IssuerEndpoint> {
  if (configured) return { url: configured, fetch: outbound.guarded([configured]) };
  const fetch = outbound.guarded([issuer]);
  return { url: (await discoverIssuer(issuer, fetch, field))[field] as string, fetch };
}

export async function fetchObject(
  { url, fetch }: IssuerEndpoint,
  init?: RequestInit,
): Promise<Record<string, unknown>> {
  const response = await fetch(url, { ...init, headers: { accept: 'application/json', ...init?.headers } });
  if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
  const body = await response.json().catch(() => null);
  if (typeof body !== 'object' || body === null) throw new Error(`${url} did not answer with a JSON object.`);
  return body as Record<string, unknown>;
}

export async function fetchKeys({ issuer, jwksUri }: KeySource, outbound: Outbound): Promise<JSONWebKeySet> {
  const endpoint = await locate(issuer, 'jwks_uri', jwksUri, outbound);
  const { keys } = await fetchObject(endpoint, { headers: { accept: 'application/json, application/jwk-set+json' } });
  if (!Array.isArray(keys)) throw new Error(`${endpoint.url} is not a key set.`);
  return { keys };
}
