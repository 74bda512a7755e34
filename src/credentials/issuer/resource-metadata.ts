import { z } from 'zod';
import type { Fetch } from '../../net/bounded-fetch.ts';

const WELL_KNOWN = '/.well-known/oauth-protected-resource';

/** RFC 9728 §2, as far as a client needs it. */
const resourceMetadata = z.object({
  // GitLab sends a list.
  resource: z.union([z.string().transform((only) => [only]), z.array(z.string()).min(1)]),
  authorization_servers: z.array(z.url({ protocol: /^https?$/ })).min(1),
  scopes_supported: z.array(z.string()).nullish(),
});

export type ResourceMetadata = z.output<typeof resourceMetadata>;

/** Looks where the server's challenge points, or else in the specification's order. Servers before 2025-06-18 have none. */
export async function findResourceMetadata(
  serverUrl: string,
  advertised: string | undefined,
  fetch: Fetch,
): Promise<ResourceMetadata | undefined> {
  const { origin, pathname } = new URL(serverUrl);
  const wellKnown = new Set([origin + WELL_KNOWN + pathname.replace(/\/$/, ''), origin + WELL_KNOWN]);
  for (const url of advertised ? [new URL(advertised, origin).href] : wellKnown) {
    const response = await fetch(url, { headers: { accept: 'application/json' } });
    const { data } = resourceMetadata.safeParse(response.ok && (await response.json().catch(() => undefined)));
    if (data) return data;
    if (advertised || response.status >= 500) {
      throw new Error(`${url} answered ${response.status}, with no protected resource metadata.`);
    }
  }
  return undefined;
}

/** RFC 9728 §3.3. A server that could name any resource would be handed tokens that are meant for another. */
export function coversUrl(resource: string, serverUrl: string): boolean {
  const [outer, inner] = [URL.parse(resource), new URL(serverUrl)];
  return outer?.origin === inner.origin && `${inner.pathname}/`.startsWith(outer.pathname.replace(/\/?$/, '/'));
}
