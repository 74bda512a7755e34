import type { Dispatcher } from 'undici';
import { formatBytes } from '../protocol/errors.ts';
import { USER_AGENT } from '../protocol/versions.ts';

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** Lends `use` a dispatcher that reaches `url`, or refuses to. */
export type Route = (url: URL, use: (dispatcher: Dispatcher) => Promise<Response>) => Promise<Response>;

const DEADLINE_MS = 10_000;
const MAX_BODY_BYTES = 2 ** 20;
const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const BODILESS = new Set([204, 205, 304]);

/**
 * A `fetch` for small documents, which resolves once the whole body is in. Each hop is routed anew. Only a GET follows
 * redirects, because the body of anything else may hold a secret.
 */
export function boundedFetch(route: Route): Fetch {
  return (input, init) => {
    const deadline = new AbortController();
    const { signal } = deadline;
    const timer = setTimeout(() => deadline.abort(timedOut()), DEADLINE_MS);
    const outer = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    const pass = () => deadline.abort(outer?.reason);
    outer?.addEventListener('abort', pass);
    // Neither a name lookup nor a connection attempt heeds the signal, so the deadline must not wait for them.
    return new Promise<Response>((resolve, reject) => {
      outer?.throwIfAborted();
      signal.addEventListener('abort', () => reject(signal.reason));
      follow(new Request(input, init), route, signal).then(resolve, reject);
    }).finally(() => {
      clearTimeout(timer);
      outer?.removeEventListener('abort', pass);
    });
  };
}

async function follow(request: Request, route: Route, signal: AbortSignal): Promise<Response> {
  const { method, redirect } = request;
  const body = request.body && Buffer.from(await request.arrayBuffer());
  const headers: Record<string, string> = {
    ...Object.fromEntries(request.headers),
    'accept-encoding': 'identity',
    'user-agent': USER_AGENT,
  };

  let url = new URL(request.url);
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const options = { origin: url.origin, path: url.pathname + url.search, method, headers, body, signal };
    const response = await route(url, async (dispatcher) => read(await dispatcher.request(options), url));
    const location = REDIRECTS.has(response.status) && response.headers.get('location');
    if (location && redirect === 'error') throw new Error(`${url.origin} answered with a redirect.`);
    if (!location || redirect === 'manual' || method !== 'GET') return response;

    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol) {
      throw new Error(`${url.origin} redirected to a URL that does not use HTTPS.`);
    }
    if (next.origin !== url.origin) for (const name of ['authorization', 'cookie']) delete headers[name];
    url = next;
  }
  throw new Error(`${url.origin} redirected more than ${MAX_REDIRECTS} times.`);
}

async function read({ statusCode: status, headers, body }: Dispatcher.ResponseData, url: URL): Promise<Response> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Error(`${url.origin} sent more than ${formatBytes(MAX_BODY_BYTES)}.`);
    chunks.push(chunk);
  }
  const response = new Response(BODILESS.has(status) ? null : Buffer.concat(chunks), { status });
  for (const [name, values = []] of Object.entries(headers)) {
    for (const value of [values].flat()) response.headers.append(name, value);
  }
  return Object.defineProperty(response, 'url', { value: url.href });
}

function timedOut(): Error {
  return new DOMException(`No complete answer came within ${DEADLINE_MS / 1000} s.`, 'TimeoutError');
}
