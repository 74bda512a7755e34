import type { IncomingHttpHeaders } from 'node:http';
import type { Config } from '../../config/schema/config.ts';
import { isLoopback } from '../../net/addresses.ts';
import { Fault } from '../../protocol/errors.ts';

const LOCAL_NAMES = ['localhost', '127.0.0.1', '[::1]'];

export const EXPOSED_HEADERS =
  'WWW-Authenticate, Mcp-Session-Id, Retry-After, RateLimit, RateLimit-Policy, X-Request-Id';

/** Keeps web pages out, unless the operator allowed them. DNS rebinding can forge neither `Origin` nor `Host`. */
export class OriginGuard {
  private readonly origins: ReadonlySet<string>;
  /** Present when the gateway serves localhost. */
  private readonly hosts: ReadonlySet<string> | undefined;

  constructor({ publicUrl, allowedOrigins }: Pick<Config, 'publicUrl' | 'allowedOrigins'>) {
    const { origin, hostname } = new URL(publicUrl);
    // Browsers take any name under .localhost for this machine (RFC 6761 §6.3), though other resolvers may not.
    const local = isLoopback(hostname) || hostname.endsWith('.localhost');
    const names = local ? [hostname, ...LOCAL_NAMES] : [hostname];
    this.hosts = local ? new Set(names) : undefined;
    this.origins = new Set([...names.map((name) => origin.replace(hostname, name)), ...allowedOrigins]);
  }

  checkHost({ host = '' }: IncomingHttpHeaders): void {
    if (!this.hosts) return;
    const colon = host.endsWith(']') ? -1 : host.lastIndexOf(':');
    if (this.hosts.has((colon < 0 ? host : host.slice(0, colon)).toLowerCase())) return;
    throw new Fault('forbidden', 'This gateway serves localhost only. To reach it by another name, set publicUrl.');
  }

  checkOrigin({ origin }: IncomingHttpHeaders): void {
    if (origin === undefined || this.origins.has(origin) || this.origins.has('*')) return;
    throw new Fault('forbidden', 'Pages from this Origin may not call the gateway. Add it to allowedOrigins.');
  }
}
