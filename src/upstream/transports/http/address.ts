import type { Dispatcher } from 'undici';
import type { HeaderFields } from '../../../protocol/call.ts';
import { USER_AGENT } from '../../../protocol/versions.ts';
import { afterReads } from '../../../runtime/after-reads.ts';
import { CircuitBreaker } from '../../circuit-breaker.ts';
import { badReply } from '../../faults.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { type HttpReply, type HttpRequest, ReplyReader } from './reply-reader.ts';

const MAX_REDIRECTS = 3;
const ANY_ADDRESS = ['0.0.0.0', '[::]'];

/** One URL of a server, with its pool of connections. */
export class Address {
  readonly health = new CircuitBreaker(1);
  readonly url: URL;
  private readonly dispatcher: Dispatcher;
  private readonly fixedHeaders: HeaderFields;
  private readonly origin: string;
  private readonly path: string;

  constructor(
    url: string,
    private readonly context: UpstreamContext,
  ) {
    this.url = new URL(url);
    this.origin = this.url.origin;
    this.path = this.url.pathname + this.url.search;
    this.dispatcher = context.outbound.dispatcher(this.url, context.entry.tls);
    this.fixedHeaders = {
      'accept-encoding': 'identity',
      'user-agent': USER_AGENT,
      ...Object.fromEntries(Object.entries(context.entry.headers).map(([name, value]) => [name.toLowerCase(), value])),
    };
  }

  /** As `send`. It follows 307 and 308 within the origin, and no other redirect. */
  request(request: HttpRequest, path = request.path ?? this.path, redirects = 0): Promise<HttpReply> {
    return this.send(request, path, (reply) => this.redirect(request, path, reply, redirects));
  }

  /** Sends a request with the entry's own headers. Without `onRedirect`, a redirect is a reply like any other. */
  send(
    request: HttpRequest,
    path = this.path,
    onRedirect?: (reply: HttpReply) => Promise<HttpReply>,
  ): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      if (request.cancellation.reason) return reject(request.cancellation.reason);
      const { method, body } = request;
      const headers = this.headersWith(this.withCookies(request));
      const settle = (reply: HttpReply) => {
        const redirected = reply.status >= 300 && reply.status < 400;
        afterReads(() => resolve(redirected && onRedirect ? onRedirect(reply) : reply));
      };
      const reader = new ReplyReader(request, this.context, settle, reject);
      this.dispatcher.dispatch({ origin: this.origin, path, method, headers, body }, reader);
    });
  }

  /**
   * The path of a URL that the server named, or `undefined` if it is elsewhere. Behind a proxy a server may not know
   * that it is reached over HTTPS, or may name the address that it listens on. The request still goes to this origin.
   */
  pathOf(named: string, base = this.path): string | undefined {
    const url = URL.parse(named, this.origin + base);
    if (!url) return undefined;
    const isHere =
      url.origin === this.origin || url.origin === `http://${this.url.host}` || ANY_ADDRESS.includes(url.hostname);
    return isHere ? url.pathname + url.search : undefined;
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  private withCookies({ headers, cookies }: HttpRequest): HeaderFields {
    const stored = cookies?.header;
    if (!stored) return headers;
    const configured = headers.cookie ?? this.fixedHeaders.cookie;
    return { ...headers, cookie: configured ? `${configured}; ${stored}` : stored };
  }

  /** Names and values in turn, which is the form that undici reads fastest. */
  private headersWith(own: HeaderFields): string[] {
    const { fixedHeaders } = this;
    const headers: string[] = [];
    for (const name in fixedHeaders) if (!Object.hasOwn(own, name)) headers.push(name, fixedHeaders[name] as string);
    for (const name in own) headers.push(name, own[name] as string);
    return headers;
  }

  private async redirect(request: HttpRequest, path: string, reply: HttpReply, redirects: number): Promise<HttpReply> {
    const { status, headers } = reply;
    const target = headers.location && this.pathOf(String(headers.location), path);
    if (status >= 307 && target && redirects < MAX_REDIRECTS) return this.request(request, target, redirects + 1);
    const cause = `HTTP ${status} to ${headers.location}`;
    throw badReply(
      this.context.name,
      `answered with a redirect (HTTP ${status}) that the gateway does not follow, so its "url" may be out of date`,
      { cause },
    );
  }
}
