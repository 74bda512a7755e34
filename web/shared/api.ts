import type { Input, Reply, Route } from './routes.ts';

const TIMEOUT_MS = 30_000;
const TOKEN = 'portico.token';

/** A failed request. Its message is fit to show. It has no `status` if the gateway did not answer. */
export class ApiError extends Error {
  readonly status: number | undefined;
  /** A token would help, as on the admin port, and signing in would not. */
  readonly wantsToken: boolean;

  constructor(message: string, response?: Response) {
    super(message);
    this.status = response?.status;
    this.wantsToken = response?.headers.has('www-authenticate') ?? false;
  }
}

/**
 * The admin token, which only the admin port needs, and which lasts as long as the tab. On the public port a cookie
 * signs the person in. `refused` is dispatched whenever the gateway answers 401.
 */
export const session = Object.assign(new EventTarget(), {
  token: () => sessionStorage.getItem(TOKEN),
  begin: (token: string) => sessionStorage.setItem(TOKEN, token),
  end: () => sessionStorage.removeItem(TOKEN),
});

export interface RequestOptions {
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

/** A query string with its `?`, without the values that are absent or empty. */
export function queryString(values: object = {}): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

/** Sends a request, and resolves with the response if it is a success. URLs are relative, so a proxy may add a prefix. */
export async function send<R extends Route>(route: R, input: Input<R> & RequestOptions = {}): Promise<Response> {
  const { params, query, body, headers, signal, timeoutMs = TIMEOUT_MS } = input;
  const [method, pattern] = route.split(' ') as [string, string];
  const path = pattern.replace(/:(\w+)/g, (_, name) => encodeURIComponent(Reflect.get(params as object, name)));
  const token = session.token();
  const response = await fetch(`api${path}${queryString(query as object)}`, {
    method,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...headers,
    },
    body: JSON.stringify(body),
    signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
  }).catch(() => {
    throw new ApiError('The gateway does not answer.');
  });
  if (response.ok) return response;

  const { status } = response;
  if (status === 401) session.dispatchEvent(new Event('refused'));
  // A proxy in between answers with a page of its own.
  const { error = `The gateway answered with status ${status}.` } = await response.json().catch(() => ({}));
  throw new ApiError(error, response);
}

/** Calls a route, as in `api('GET /servers/:server', { params: { server } })`. It throws an `ApiError`. */
export async function api<R extends Route>(route: R, input?: Input<R> & RequestOptions): Promise<Reply<R>> {
  const response = await send(route, input);
  return response.status === 204 ? (undefined as Reply<R>) : response.json();
}
