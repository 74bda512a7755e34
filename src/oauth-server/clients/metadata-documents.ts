import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Fetch } from '../../net/bounded-fetch.ts';
import { RefusedAddress } from '../../net/guard.ts';
import { unavailable } from '../../protocol/errors.ts';
import type { Log } from '../../telemetry/log.ts';
import { OAuthError } from '../oauth-error.ts';
import { type Client, destinationOf } from './client.ts';
import { clientName } from './registration.ts';

const MAX_URL_LENGTH = 1000;
const MAX_DOCUMENT_BYTES = 16 * 1024;
const MIN_CACHE_MS = 30_000;
const MAX_CACHE_MS = 86_400_000;

export const OFFLINE_REMEDY =
  'If the gateway has no internet access, set auth.clientMetadataDocuments to false, and hosts will register instead.';

const document = z.object({
  client_id: z.string(),
  client_name: z.string().transform((name) => clientName.parse(name)),
  redirect_uris: z.array(z.string()),
  token_endpoint_auth_method: z.enum(['none', 'private_key_jwt']).optional(),
  token_endpoint_auth_methods_supported: z.array(z.string()).default([]),
  jwks: z.object({ keys: z.array(z.record(z.string(), z.unknown())) }).optional(),
  jwks_uri: z.url({ protocol: /^https$/ }).optional(),
  client_secret: z.never({ error: 'must not be published' }).optional(),
});

/** Client ID Metadata Documents §3: HTTPS with a path, and no credentials, fragment or dot segments. */
export function isDocumentUrl(id: string): boolean {
  if (!id.startsWith('https://') || id.length > MAX_URL_LENGTH || !URL.canParse(id)) return false;
  const { origin, pathname, search } = new URL(id);
  return pathname !== '/' && id === origin + pathname + search;
}

/** Clients whose id is the URL of their metadata. While its host is down, the last copy of a document serves. */
export class MetadataDocuments {
  /** A client, or what is wrong with its document. */
  private readonly cache = new LRUCache<string, Client | string>({
    max: 500,
    ttl: MIN_CACHE_MS,
    allowStaleOnFetchRejection: true,
    ignoreFetchAbort: true,
    fetchMethod: async (url, _stale, { options }) => {
      const response = await this.download(url);
      if (!response) return 'is not at a public address';
      if (response.status !== 200) return `could not be read (HTTP ${response.status})`;
      const client = read(url, await response.text());
      if (typeof client !== 'string') options.ttl = freshFor(response);
      return client;
    },
  });

  constructor(
    private readonly fetchFor: (url: string) => Fetch,
    private readonly log?: Pick<Log, 'warn'>,
  ) {}

  async find(url: string): Promise<Client> {
    const found = await this.cache.fetch(url);
    if (found === undefined) {
      throw unavailable(`The client's metadata document cannot be fetched just now. ${OFFLINE_REMEDY}`, undefined, 5);
    }
    if (typeof found !== 'string') return found;
    // Client ID Metadata Documents §4.4: errors and invalid documents must not be cached.
    this.cache.delete(url);
    throw new OAuthError('invalid_client', `The client's metadata document ${found}.`);
  }

  private async download(url: string): Promise<Response | undefined> {
    try {
      const response = await this.fetchFor(url)(url, { redirect: 'manual', headers: { accept: 'application/json' } });
      if (response.status >= 500 || response.status === 429) throw new Error(`${url} answered ${response.status}.`);
      return response;
    } catch (error) {
      this.log?.warn({ err: error, client: url }, `A client's metadata document cannot be fetched. ${OFFLINE_REMEDY}`);
      // One answer for both, so that strangers cannot learn which internal names exist.
      if (error instanceof RefusedAddress || (error as NodeJS.ErrnoException).code === 'ENOTFOUND') return undefined;
      throw error;
    }
  }
}

function read(url: string, text: string): Client | string {
  if (text.length > MAX_DOCUMENT_BYTES) return 'is too large';
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return 'is not JSON';
  }
  const { data, error } = document.safeParse(json);
  if (error) return `has an invalid ${error.issues[0]?.path[0]?.toString() ?? 'shape'}`;
  if (data.client_id !== url) return 'names another client_id';

  const methods = [data.token_endpoint_auth_method ?? [], data.token_endpoint_auth_methods_supported].flat();
  const isPublic = methods.length === 0 || methods.includes('none');
  if (!isPublic && !data.jwks && !data.jwks_uri) return 'has no keys for private_key_jwt';
  return {
    id: url,
    source: 'document',
    name: data.client_name,
    redirectUris: data.redirect_uris.filter(destinationOf),
    public: isPublic,
    ...(data.jwks ? { jwks: data.jwks } : { jwksUri: data.jwks_uri }),
  };
}

function freshFor(response: Response): number {
  const seconds = Number(/\bmax-age=(\d+)/i.exec(response.headers.get('cache-control') ?? '')?.[1] ?? 0);
  return Math.min(Math.max(seconds * 1000, MIN_CACHE_MS), MAX_CACHE_MS);
}
