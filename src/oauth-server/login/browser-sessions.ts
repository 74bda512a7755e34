import type { CookieSerializeOptions } from '@fastify/cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Config } from '../../config/schema/config.ts';
import { field, Notice } from '../../pages/page.ts';
import { digest } from '../../runtime/digest.ts';
import { type Keys, randomId } from '../../state/keys.ts';
import { ACCOUNT_PATHS, PENDING_MS } from '../paths.ts';
import { identity } from './identity.ts';

const SESSION = 'browser-session';

/** What the session cookie holds. */
const browserSession = identity.omit({ domain: true, claims: true }).extend({ signedInAt: z.number().optional() });

export type BrowserSession = z.output<typeof browserSession>;
export type Visitor = Omit<BrowserSession, 'signedInAt'>;

/** Two cookies: one tells a browser from others, and one says who signed in with it. They need `@fastify/cookie`. */
export class BrowserSessions {
  private readonly secure: boolean;

  constructor(
    private readonly config: Pick<Config, 'auth' | 'publicUrl'>,
    private readonly keys: Keys,
  ) {
    this.secure = config.publicUrl.startsWith('https:');
  }

  /** A value that only this browser's pages know. Forms carry it as `csrf`, and sign-ins are bound to it. */
  csrfToken(request: FastifyRequest, reply: FastifyReply): string {
    let id = request.cookies[this.nameOf('browser')];
    if (!id) {
      id = randomId();
      this.write(reply, 'browser', id);
      // Two tabs that arrive together are each given an id, and one overwrites the other. This copy keeps both valid.
      const path = this.secure ? '/' : new URL(`${this.config.publicUrl}/oauth`).pathname;
      this.write(reply, `browser-${digest(id, 6)}`, id, { path, maxAge: PENDING_MS / 1000 });
    }
    return this.keys.digest('browser', id);
  }

  ownsCsrfToken(request: FastifyRequest, token: string): boolean {
    return Object.entries(request.cookies).some(
      ([name, id]) => name.startsWith(this.nameOf('browser')) && id && this.keys.digest('browser', id) === token,
    );
  }

  /** Throws unless the posted form came from one of our pages in this browser. Returns its CSRF token. */
  checkForm(request: FastifyRequest): string {
    // Cookies are shared by all ports of a host, so a page on another port could have planted ours.
    const { origin } = request.headers;
    const ownOrigin = origin === undefined || origin === new URL(this.config.publicUrl).origin;
    const token = field(request, 'csrf');
    if (ownOrigin && this.ownsCsrfToken(request, token)) return token;
    throw new Notice(403, 'That form has expired', 'Open it again. Cookies must be allowed.');
  }

  remember(reply: FastifyReply, { issuer, subject, email, aliases }: Visitor): void {
    const session = JSON.stringify({ issuer, subject, email, aliases, signedInAt: Date.now() });
    const sealed = this.keys.seal(SESSION, '', session, this.config.auth.lifetimes.browser);
    this.writeSession(reply, sealed);
  }

  forget(reply: FastifyReply): void {
    this.writeSession(reply, '', { maxAge: 0 });
  }

  visitor(request: FastifyRequest): BrowserSession | undefined {
    const session = this.keys.open(SESSION, '', request.cookies[this.nameOf('session')] ?? '');
    return session && browserSession.parse(JSON.parse(session.toString()));
  }

  private writeSession(reply: FastifyReply, sealed: string, options?: CookieSerializeOptions): void {
    // On localhost every port shares our cookies, a host's callback among them. `__Host-` needs the root.
    const paths = this.secure ? ['/'] : ACCOUNT_PATHS.map((path) => new URL(this.config.publicUrl + path).pathname);
    for (const path of paths) this.write(reply, 'session', sealed, { path, ...options });
  }

  private write(reply: FastifyReply, name: string, value: string, options?: CookieSerializeOptions): void {
    const attributes = { path: '/', httpOnly: true, sameSite: 'lax', secure: this.secure, ...options } as const;
    reply.setCookie(this.nameOf(name), value, attributes);
  }

  /** `__Host-` keeps other subdomains from setting the cookie. Browsers allow it only over HTTPS. */
  private nameOf(name: string): string {
    return `${this.secure ? '__Host-' : ''}portico-${name}`;
  }
}
