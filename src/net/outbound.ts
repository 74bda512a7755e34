import { readFileSync } from 'node:fs';
import type { LookupFunction } from 'node:net';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { type Dispatcher, Pool, ProxyAgent } from 'undici';
import type { Bounds } from '../config/schema/bounds.ts';
import { USER_AGENT } from '../protocol/versions.ts';
import { boundedFetch, type Fetch, type Route } from './bounded-fetch.ts';
import { ConnectionPool } from './connection-pool.ts';
import { pinPublicAddresses, type Resolver, systemResolver } from './guard.ts';
import { proxyFor } from './proxy.ts';

/** Paths of PEM files. */
export interface TlsFiles {
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
}

/** undici would end a call after 300 s of silence. Callers keep their own deadlines. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
/** Shorter than proxies keep an idle connection, so that no request crosses their closing of one. */
const PROXY_IDLE_MS = 1000;

/** Every HTTP request that the gateway makes starts here. */
export class Outbound {
  private readonly pools = new Map<string, Dispatcher>();

  constructor(
    private readonly bounds: Pick<Bounds, 'connect'>,
    private readonly env: NodeJS.ProcessEnv = process.env,
    private readonly resolve: Resolver = systemResolver,
  ) {}

  /** A new pool for one origin that the operator configured. The caller closes it. */
  dispatcher(url: URL, tls?: TlsFiles): Dispatcher {
    return this.open(url, { secureContext: tls && this.secureContext(tls) });
  }

  private readonly trusted: Route = (url, use) => {
    const pool = this.pools.get(url.origin) ?? this.dispatcher(url);
    this.pools.set(url.origin, pool);
    return use(pool);
  };

  /** For URLs that the operator configured. */
  readonly fetch: Fetch = boundedFetch(this.trusted);

  /** For URLs learned from clients or by discovery: public HTTPS only, but for the origins of the `allowed` URLs. */
  guarded(allowed: readonly (string | URL)[] = []): Fetch {
    const origins = new Set(allowed.map((url) => new URL(url).origin));
    return boundedFetch(async (url, use) => {
      if (origins.has(url.origin)) return this.trusted(url, use);
      const pool = this.open(url, { lookup: await pinPublicAddresses(url, this.resolve) });
      return use(pool).finally(() => pool.destroy());
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.pools.values()].map((pool) => pool.destroy()));
  }

  private open(url: URL, socket: { secureContext?: SecureContext; lookup?: LookupFunction }): Dispatcher {
    const timeout = this.bounds.connect;
    const proxy = proxyFor(url, this.env);
    if (!proxy) {
      return new ConnectionPool(url.origin, {
        ...NO_TIMEOUTS,
        connect: { ...socket, timeout, autoSelectFamily: true },
      });
    }
    return new ProxiedPool(url.origin, {
      uri: proxy.href,
      // Proxies commonly refuse CONNECT to any port but 443, so plain HTTP is forwarded.
      proxyTunnel: false,
      headers: { 'user-agent': USER_AGENT },
      proxyTls: { timeout },
      requestTls: { ...socket, timeout },
      clientFactory: (origin, options) => new Pool(origin, { ...options, headersTimeout: timeout }),
      factory: (origin, options) =>
        url.protocol === 'https:'
          ? new ConnectionPool(url.origin, { ...options, ...NO_TIMEOUTS })
          : new Pool(origin, { ...options, ...NO_TIMEOUTS, keepAliveTimeout: PROXY_IDLE_MS }),
    });
  }

  /** Node's `ca` option replaces the usual authorities, so they are named again. */
  private secureContext({ ca, cert, key }: TlsFiles): SecureContext {
    const read = (path: string | undefined) => (path ? readFileSync(path, 'utf8') : '');
    if (!cert !== !key) throw new Error('A client certificate needs both tls.cert and tls.key.');
    return createSecureContext({
      ca: ca ? [...rootCertificates, read(this.env.NODE_EXTRA_CA_CERTS), read(ca)] : undefined,
      cert: read(cert),
      key: read(key),
    });
  }
}

/** Like a `Pool`, it knows its origin, so requests need not name it. */
class ProxiedPool extends ProxyAgent {
  constructor(
    private readonly origin: string,
    options: ProxyAgent.Options,
  ) {
    super(options);
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    return super.dispatch({ ...options, origin: this.origin }, handler);
  }
}
