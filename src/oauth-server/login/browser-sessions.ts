import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Config } from '../../config/schema/config.ts';
import { field, Notice } from '../../pages/page.ts';
import { type Keys, randomId } from '../../state/keys.ts';
import { ACCOUNT_PATHS } from '../paths.ts';
import type { Identity } from './identity.ts';

const SESSION = 'browser-session';

export type Visitor = Pick<Identity, 'issuer' | 'subject' | 'email' | 'aliases'>;

/** What the session cookie holds. */
export type BrowserSession = Visitor & { readonly signedInAt?: number };

/** Two cookies: one tells a browser from others, and one says who signed in with it. */
export class BrowserSessions {
  private readonly secure: boolean;

  constructor(
    private readonly config: Pick<Config, 'auth' | 'publicUrl'>,
    private readonly keys: Keys,
  ) {
    this.secure = config.publicUrl.startsWith('https:');
  }

  /** A value that only this browser's pages know. Forms carry it as `csrf`, and sign-ins are bound to it. */
  mark(request: FastifyRequest, reply: FastifyReply): string {
    let id = this.read(request, 'browser');
    if (id === undefined) {
      id = randomId();
      this.write(reply, 'browser', id);
    }
    return this.keys.digest('browser', id);
  }

  hasMark(request: FastifyRequest, mark: string): boolean {
    const id = this.read(request, 'browser');
    return id !== undefined && this.keys.digest('browser', id) === mark;
  }

  /** Throws unless the posted form came from one of our pages in this browser. */
  checkForm(request: FastifyRequest): void {
    // Cookies are shared by all ports of a host, so a page on another port could have planted ours.
    const { origin } = request.headers;
    const ownOrigin = origin === undefined || origin === new URL(this.config.publicUrl).origin;
    if (ownOrigin && this.hasMark(request, field(request, 'csrf'))) return;
    throw new Notice(403, 'That form has expired', 'Go back, reload the page and try again. Cookies must be allowed.');
  }

  remember(reply: FastifyReply, { issuer, subject, email, aliases }: Visitor): void {
    const session = JSON.stringify({ issuer, subject, email, aliases, signedInAt: Date.now() });
    const sealed = this.keys.seal(SESSION, '', session, this.config.auth.lifetimes.browser);
    // On localhost every port shares our cookies, a host's callback among them. `__Host-` needs the root.
    const paths = this.secure ? ['/'] : ACCOUNT_PATHS.map((path) => new URL(this.config.publicUrl + path).pathname);
    for (const path of paths) this.write(reply, 'session', sealed, path);
  }

  visitor(request: FastifyRequest): BrowserSession | undefined {
    const session = this.keys.open(SESSION, '', this.read(request, 'session') ?? '');
    return session && JSON.parse(session.toString());
  }

  private read(request: FastifyRequest, name: string): string | undefined {
    return new RegExp(`(?:^|; *)${this.nameOf(name)}=([\\w-]+)`).exec(request.headers.cookie ?? '')?.[1];
  }

  private write(reply: FastifyReply, name: string, value: string, path = '/'): void {
    const attributes = `Path=${path}; HttpOnly; SameSite=Lax${this.secure ? '; Secure' : ''}`;
    reply.header('set-cookie', `${this.nameOf(name)}=${value}; ${attributes}`);
  }

  /** `__Host-` keeps other subdomains from setting the cookie. Browsers allow it only over HTTPS. */
  private nameOf(name: string): string {
    return `${this.secure ? '__Host-' : ''}portico-${name}`;
  }
}
