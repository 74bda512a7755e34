import type { CredentialsEntry, IdentityEntry } from '../../config/schema/credentials.ts';
import { boundedFetch, type Fetch } from '../../net/bounded-fetch.ts';
import { discoverIssuer, type IssuerMetadata } from '../../net/discovery.ts';
import { NOBODY, ownCall, ownRequest } from '../../protocol/call.ts';
import { digest } from '../../runtime/digest.ts';
import { OWN_REQUEST_MS, withTimeout } from '../../runtime/timeout.ts';
import { serviceUrls } from '../../upstream/openapi/service-urls.ts';
import type { Upstream, UpstreamContext } from '../../upstream/upstream.ts';
import { type Challenge, challengeOf } from '../challenge.ts';
import { canonicalUrl } from '../source.ts';
import type { IssuerClient } from './client-authentication.ts';
import { coversUrl, findResourceMetadata, type ResourceMetadata } from './resource-metadata.ts';
import type { TokenEndpoint } from './token-endpoint.ts';

/** Where to ask for a server's tokens, and what to ask for. */
export interface IssuerSettings {
  readonly metadata: IssuerMetadata;
  readonly resource: string | undefined;
  readonly scopes: readonly string[];
}

/** Finds and reaches one server's authorization server. */
export class Issuer {
  /** Names the server by its addresses and client. What is stored under it never goes to any other address. */
  readonly binding: string;
  /** Reaches what the operator configured, and otherwise only public HTTPS. */
  readonly fetch: Fetch;
  private readonly urls: string[];

  constructor(
    private readonly auth: Exclude<CredentialsEntry, IdentityEntry>,
    private readonly transport: Pick<Upstream, 'send'>,
    private readonly context: UpstreamContext,
  ) {
    const { entry, outbound } = context;
    this.urls = serviceUrls(entry);
    const bound = JSON.stringify([this.urls.toSorted(), auth.clientId]);
    this.binding = digest(bound, 16);
    const configured = [...this.urls, auth.issuer, 'tokenUrl' in auth && auth.tokenUrl].flatMap((url) => url || []);
    const elsewhere = auth.allowPrivate ? outbound.fetch : outbound.guarded(configured);
    this.fetch = (url, init) => (entry.tls && this.isServer(url) ? this.fetchFromServer : elsewhere)(url, init);
  }

  async endpoint(metadata: IssuerMetadata, client: IssuerClient): Promise<TokenEndpoint> {
    const { TokenEndpoint } = await import('./token-endpoint.ts');
    return new TokenEndpoint(metadata, client, this.fetch);
  }

  /** Asks the server, as the specification's "Authorization Server Discovery" says. */
  async discover(): Promise<IssuerSettings> {
    const { auth } = this;
    const [url = ''] = this.urls;
    const challenge = await this.probe();
    const found = await findResourceMetadata(url, challenge?.resourceMetadata, this.fetch);
    const resource = found ? this.resourceOf(found) : canonicalUrl(url);
    const issuer = auth.issuer ?? found?.authorization_servers[0] ?? new URL(url).origin;
    const metadata = await discoverIssuer(issuer, this.fetch);
    if (auth.clientId && !auth.issuer) await this.pinIssuer(issuer);
    return {
      metadata,
      resource: auth.resource === false ? undefined : (auth.resource ?? resource),
      scopes: auth.scopes ?? (challenge?.scopes.length ? challenge.scopes : (found?.scopes_supported ?? [])),
    };
  }

  /** What the server says to a request with no token. */
  private async probe(): Promise<Challenge | undefined> {
    const { name, budget } = this.context;
    const reservation = budget.reservation(NOBODY.key);
    try {
      await withTimeout(name, OWN_REQUEST_MS, (cancellation) =>
        this.transport.send(ownCall(ownRequest('tools/list'), reservation, cancellation)),
      );
      return undefined;
    } catch (error) {
      const challenge = challengeOf(error);
      if (!challenge) throw error;
      return challenge;
    } finally {
      reservation.close();
    }
  }

  /** The server's name for itself, which must be its URL unless the operator has named the resource. */
  private resourceOf({ resource: names }: ResourceMetadata): string | undefined {
    if (this.auth.resource) return this.auth.resource;
    const covering = names.filter((name) => this.urls.some((url) => coversUrl(name, url)));
    const [closest] = covering.sort((a, b) => b.length - a.length);
    if (closest !== undefined) return closest;
    throw new Error(
      `The server calls itself ${names.join(', ')}, which is not its URL. If that is right, set auth.resource.`,
    );
  }

  /** "Authorization Server Binding": a configured client's secret goes to the first issuer found, and to no later one. */
  private async pinIssuer(issuer: string): Promise<void> {
    const { store } = this.context.state;
    const key = `client-issuer:${this.binding}`;
    if (await store.swap(key, undefined, issuer)) return;
    const first = await store.get(key);
    if (first === issuer) return;
    throw new Error(
      `The server now names the issuer ${issuer}, in place of ${first}. If that is right, set auth.issuer.`,
    );
  }

  private isServer(url: Parameters<Fetch>[0]): boolean {
    const { origin } = new URL(url instanceof Request ? url.url : url);
    return this.urls.some((own) => new URL(own).origin === origin);
  }

  /** The entry's authority and client certificate are for the server alone. */
  private readonly fetchFromServer = boundedFetch(async (url, use) => {
    if (!this.isServer(url)) throw new Error(`The server redirected to ${url.origin}, which its "tls" is not for.`);
    const pool = this.context.outbound.dispatcher(url, this.context.entry.tls);
    return use(pool).finally(() => pool.destroy());
  });
}
