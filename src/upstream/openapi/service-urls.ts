import type { ServerEntry } from '../../config/schema/servers.ts';

export function isUrl(document: string): boolean {
  return /^https?:\/\//i.test(document);
}

/** Where a server's requests and credentials go. A REST service with no `url` is on its document's origin. */
export function serviceUrls({ url, openapi }: ServerEntry): string[] {
  return url ?? (openapi ? [new URL(openapi).origin] : []);
}
