/** Stands for the endpoint of `publicUrl` itself, whose tokens open every endpoint. */
export const EVERY_ENDPOINT = '*';

export const METADATA_PATH = '/.well-known/oauth-protected-resource';
export const SLUG = /^[a-z][a-z0-9-]*$/;

/** The first segment of an endpoint's path: Streamable HTTP, or the older HTTP+SSE. Both are one resource. */
export const TRANSPORTS = ['mcp', 'sse'] as const;
export type Transport = (typeof TRANSPORTS)[number];

/** RFC 8707 §2: the name of an endpoint, which is a slug, the empty string for `/mcp`, or `EVERY_ENDPOINT`. */
export function resourceUrl(publicUrl: string, endpoint: string, transport?: Transport): string {
  return publicUrl + pathOf(endpoint, transport);
}

export function metadataUrl(publicUrl: string, endpoint: string, transport?: Transport): string {
  return publicUrl + METADATA_PATH + pathOf(endpoint, transport);
}

/** The endpoint that a resource or audience names, whatever the case of its host, and with or without a final slash. */
export function endpointOf(publicUrl: string, resource: string): string | undefined {
  if (!URL.canParse(resource)) return undefined;
  const [base, url] = [canonical(publicUrl), canonical(resource)];
  if (url === base) return EVERY_ENDPOINT;
  if (!url.startsWith(`${base}/`)) return undefined;
  const [transport, slug, ...more] = url.slice(base.length + 1).split('/');
  if (!TRANSPORTS.some((each) => each === transport) || more.length > 0) return undefined;
  if (slug === undefined) return '';
  return SLUG.test(slug) ? slug : undefined;
}

export function pathOf(endpoint: string, transport: Transport = 'mcp'): string {
  if (endpoint === EVERY_ENDPOINT) return '';
  return endpoint === '' ? `/${transport}` : `/${transport}/${encodeURIComponent(endpoint)}`;
}

/** The query and the fragment select no endpoint, and a name's letters mean the same when they are escaped. */
function canonical(url: string): string {
  const { href } = Object.assign(new URL(url), { search: '', hash: '' });
  return href.replace(/%(2d|3\d|6[1-9a-f]|7[\da])/gi, decodeURIComponent).replace(/\/$/, '');
}
