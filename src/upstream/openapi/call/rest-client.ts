import type { Call } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { requestIdHeader } from '../../../protocol/request-id.ts';
import { refusedByStatus } from '../../faults.ts';
import type { Address } from '../../transports/http/address.ts';
import { LoadBalancer } from '../../transports/http/load-balancer.ts';
import type { HttpReply, HttpRequest } from '../../transports/http/reply-reader.ts';
import { isChallenge } from '../../transports/http/response.ts';
import { SecretMask } from '../../transports/stdio/secret-mask.ts';
import type { UpstreamContext } from '../../upstream.ts';
import type { LoadedApi } from '../document-watcher.ts';
import { type Operation, SAFE_METHODS } from '../operation.ts';
import { serviceUrls } from '../service-urls.ts';
import { type RestRequest, requestOf } from './request.ts';
import { type Mask, resultOf, wordsOf } from './result.ts';
import { BadArguments, percentEncode } from './styles.ts';

const MAX_REDIRECTS = 3;

/** Sends tools' calls to a REST service. */
export class RestClient {
  private readonly addresses: LoadBalancer;
  private readonly headers: Map<string, string>;
  /** The query of the service's URL, which may hold a key. */
  private readonly query: Record<string, string>;

  constructor(private readonly context: UpstreamContext) {
    const { entry } = context;
    const url = serviceUrls(entry);
    this.addresses = new LoadBalancer({ ...context, entry: { ...entry, url } });
    this.headers = new Map(Object.entries(entry.headers).map(([name, value]) => [name.toLowerCase(), value]));
    this.query = Object.fromEntries(url.flatMap((each) => [...new URL(each).searchParams]));
  }

  /** Throws `BadArguments` before anything is sent. */
  async call(call: Call, operation: Operation, api: LoadedApi): Promise<Message> {
    const { request, cancellation, reservation, credential } = call;
    const { method } = operation;
    const made = requestOf(operation, request.params?.get('arguments'), api.router);
    const headers = Object.assign(
      { accept: this.headers.get('accept') ?? operation.accept },
      requestIdHeader(call.record),
      made.headers,
      credential,
      this.cookiesOf(made, call),
    );
    const http = { method, headers, body: made.body, cancellation, reservation };
    // A service may repeat a key in an error, or in the link to the next page.
    const mask: Mask = (text) =>
      text && new SecretMask(this.context.entry, { ...this.query, ...credential }).apply(text, false);

    const reply = await this.addresses.use(SAFE_METHODS.has(method), async (address) => {
      let [path, reply] = [made.path, await address.send(http, made.path)];
      for (let hop = 0; hop < MAX_REDIRECTS; hop++) {
        const next = reply.status >= 300 && redirectOf(reply, address, path, operation, api);
        if (!next) break;
        [path, reply] = [next, await address.send(http, next)];
      }
      // As faults, these lead to a retry or a new token, and count toward the server's health.
      if (isOutage(reply) || isChallenge(reply)) throw this.faultOf(reply, wordsOf(reply, mask));
      return reply;
    });
    return resultOf(request.id, reply, method, mask);
  }

  /** Any answer from the service itself will do, so this needs no credential and no route. */
  async probe({ cancellation, reservation }: Call, basePath: string): Promise<void> {
    const http: HttpRequest = { method: 'HEAD', headers: {}, cancellation, reservation };
    await this.addresses.use(true, async (address) => {
      const reply = await address.send(http, basePath || '/');
      if (isOutage(reply)) throw refusedByStatus(this.context.name, reply.status);
    });
  }

  close(): Promise<void> {
    return this.addresses.close();
  }

  private faultOf({ status, headers }: HttpReply, words: string): Fault {
    const { kind, message, details } = refusedByStatus(
      this.context.name,
      status,
      headers['www-authenticate']?.toString(),
    );
    return new Fault(kind, message, { ...details, said: words });
  }

  private cookiesOf({ cookies }: RestRequest, { credential }: Call): { cookie: string } | undefined {
    if (cookies.length === 0) return undefined;
    const own = (credential?.cookie ?? this.headers.get('cookie'))?.split(/;\s*/) ?? [];
    const clash = cookies.find(([name]) => own.some((each) => each.startsWith(`${name}=`)));
    if (clash) throw new BadArguments(`The gateway sets the cookie "${clash[0]}". Leave it out.`);
    return { cookie: [...own, ...cookies.map(([name, value]) => `${percentEncode(name)}=${value}`)].join('; ') };
  }
}

function isOutage({ status }: HttpReply): boolean {
  return status >= 502 && status <= 504;
}

/** A redirect is followed only within the service, and not to another operation, which has rules of its own. */
function redirectOf(
  { status, headers }: HttpReply,
  address: Address,
  from: string,
  operation: Operation,
  api: LoadedApi,
) {
  const keepsMethod = status === 307 || status === 308 || (status <= 303 && /^(GET|HEAD)$/.test(operation.method));
  const target = keepsMethod && headers.location ? address.pathOf(String(headers.location), from) : undefined;
  const [path = ''] = target?.split('?') ?? [];
  return target && `${path}/`.startsWith(`${api.basePath}/`) && !api.router.rival(operation, path) ? target : undefined;
}
