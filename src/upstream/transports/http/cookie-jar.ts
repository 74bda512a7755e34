import type { IncomingHttpHeaders } from 'node:http';
import { parseCookie } from 'undici';

/** Common servers and proxies refuse a longer header. */
const MAX_HEADER_LENGTH = 8000;

/**
 * The cookies of one session, by which a load balancer may keep it on one node. A session talks to one origin, so
 * domains and paths are not looked at, and a cookie lasts until the server removes it.
 */
export class CookieJar {
  private readonly values: Map<string, string>;

  constructor(saved: Record<string, string> = {}) {
    this.values = new Map(Object.entries(saved));
  }

  /** The value of the `Cookie` header. Empty when there are none. */
  get header(): string {
    return this.values.size === 0 ? '' : Array.from(this.values, ([name, value]) => `${name}=${value}`).join('; ');
  }

  read(headers: IncomingHttpHeaders): void {
    if (headers['set-cookie'] === undefined) return;
    for (const line of [headers['set-cookie']].flat()) {
      const cookie = parseCookie(line);
      if (!cookie?.name) continue;
      const { name, value, maxAge, expires = Infinity } = cookie;
      this.values.delete(name);
      const isLive = maxAge === undefined ? !(Number(expires) < Date.now()) : maxAge > 0;
      if (isLive && this.header.length + name.length + value.length < MAX_HEADER_LENGTH) this.values.set(name, value);
    }
  }

  toJSON(): Record<string, string> {
    return Object.fromEntries(this.values);
  }
}
