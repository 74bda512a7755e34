import { listOf, nodeOf, Unusable } from './document.ts';

/** Stands for the address of a document that is a file, against which relative URLs are resolved. */
const NO_ORIGIN = 'http://document.invalid/';

export interface Locations {
  /** Where the document was fetched from. Absent for a file. */
  readonly documentUrl: string | undefined;
  /** The entry's `url`. */
  readonly serviceUrl: string | undefined;
}

/**
 * Finds the path that operations are under. The origin is never the document's to choose, since credentials go there:
 * it is that of the entry's `url`, or else the document's own.
 */
export class BasePaths {
  readonly service: URL;
  /** What the document says in place of `service`. */
  private readonly declared: URL[];

  constructor(
    servers: unknown,
    private readonly locations: Locations,
  ) {
    const { documentUrl = NO_ORIGIN, serviceUrl } = locations;
    this.declared = this.urlsOf(servers);
    const own = new URL('/', documentUrl);
    const [first = own] = this.declared;
    if (!serviceUrl && !isOn(first, own))
      throw new Unusable(
        `names the server ${first.origin}, which is not where it came from. Set "url" to the service's address`,
      );
    this.service = serviceUrl ? new URL(serviceUrl) : new URL(own.origin + first.pathname);
  }

  /** For an operation with these `servers` of its own or of its path. It has no final slash. */
  of(servers?: unknown): string {
    const { service, declared, locations } = this;
    const urls = this.urlsOf(servers);
    if (urls.length === 0 || (declared.length === 0 && locations.serviceUrl)) return pathOf(service);
    for (const url of urls) {
      // The document's servers only stand for `url`, so their schemes do not matter.
      const isRoot = (each: URL) =>
        (isOn(url, each) || (each !== service && url.host === each.host && !!locations.serviceUrl)) &&
        isUnder(url, each);
      const root = [service, ...declared].find(isRoot);
      if (root) return pathOf(service) + pathOf(url).slice(pathOf(root).length);
      if (!locations.serviceUrl && isOn(url, service)) return pathOf(url);
    }
    throw new Unusable(`is served from ${urls[0]?.href.replace(NO_ORIGIN, '/')}, which is outside this server's "url"`);
  }

  private urlsOf(servers: unknown): URL[] {
    return listOf(servers).flatMap((server) => {
      const { url, variables } = nodeOf(server);
      const filled = String(url ?? '/').replace(/\{([^{}]+)\}/g, (written, name) =>
        String(nodeOf(nodeOf(variables)[name]).default ?? written),
      );
      return URL.parse(filled, this.locations.documentUrl ?? NO_ORIGIN) ?? new URL('http://unreadable.invalid');
    });
  }
}

function pathOf({ pathname }: URL): string {
  return pathname.replace(/\/+$/, '');
}

function isUnder(url: URL, root: URL): boolean {
  return `${pathOf(url)}/`.startsWith(`${pathOf(root)}/`);
}

/** Behind a proxy, a service may not know that it is reached over HTTPS. */
function isOn({ origin }: URL, site: URL): boolean {
  return origin === site.origin || origin === `http://${site.host}`;
}
