import http from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';
import { VERSION } from './modern-host.js';
import { listen } from './ports.js';

export const tool = (name, rest) => ({ name, inputSchema: { type: 'object' }, ...rest });
export const textResult = (text) => ({ content: [{ type: 'text', text }] });

const CACHEABLE = /\/(list|discover|read)$/;

/** One request that a mock received, and ways to answer it. For anything stranger, write to `response`. */
class Exchange {
  /** The connection closed before the response was finished. */
  cancelled = false;

  constructor(request, response, text) {
    const { id, method, params } = text ? JSON.parse(text) : {};
    Object.assign(this, { id, method, params, text, verb: request.method, path: request.url });
    this.headers = request.headers;
    Object.defineProperties(this, { request: { value: request }, response: { value: response } });
    response.on('close', () => {
      this.cancelled = !response.writableFinished;
    });
  }

  /** Adds what 2026-07-28 requires, where `result` leaves it out. */
  reply(result) {
    const caching = CACHEABLE.test(this.method) && { ttlMs: 0, cacheScope: 'private' };
    this.end({ jsonrpc: '2.0', id: this.id, result: { resultType: 'complete', ...caching, ...result } });
  }

  fail(code, message, { status = 200, data } = {}) {
    this.end({ jsonrpc: '2.0', id: this.id, error: { code, message, data } }, status);
  }

  /** Turns the response into a stream, if it is not one yet. */
  notify(method, params) {
    this.stream().write(`data: ${JSON.stringify({ jsonrpc: '2.0', method, params })}\n\n`);
  }

  stream() {
    if (!this.response.headersSent)
      this.response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    return this.response;
  }

  /** Ends the response with one message, given as an object or as exact text. */
  end(message, status = 200) {
    const text = typeof message === 'string' ? message : JSON.stringify(message);
    if (this.response.headersSent) this.response.end(`data: ${text}\n\n`);
    else this.response.writeHead(status, { 'content-type': 'application/json' }).end(text);
  }
}

/**
 * A scriptable modern server in this process. `on` maps a tool's name, a method or `*` (tried in that order) to a
 * handler, and can be changed later. A handler gets the `Exchange`, and either returns a result or answers by itself,
 * now or later. A tool with no handler echoes its arguments.
 */
export async function startMockServer({ on = {}, tools = [tool('echo')], capabilities, tls, port } = {}) {
  const mock = {
    on,
    tools,
    capabilities: capabilities ?? { tools: { listChanged: true } },
    requests: [],
    /** The requests for one method or tool. */
    received: (what) => mock.requests.filter(({ method, params }) => method === what || params?.name === what),
  };
  const defaults = {
    'server/discover': () => ({
      supportedVersions: [VERSION],
      capabilities: { ...declaredFor(mock.on), ...mock.capabilities },
      _meta: { 'io.modelcontextprotocol/serverInfo': { name: 'mock', version: '1.0.0' } },
    }),
    'tools/list': () => ({ tools: mock.tools }),
    'tools/call': ({ params }) => textResult(JSON.stringify(params.arguments ?? {})),
    'subscriptions/listen': (exchange) =>
      exchange.notify('notifications/subscriptions/acknowledged', {
        notifications: exchange.params.notifications,
        _meta: { 'io.modelcontextprotocol/subscriptionId': exchange.id },
      }),
  };

  async function serve(request, response) {
    const text = await readText(request).catch(() => undefined);
    if (text === undefined) return;
    const exchange = new Exchange(request, response, text);
    mock.requests.push(exchange);
    const { method, params } = exchange;
    const key = [method === 'tools/call' && params?.name, method, '*'].find((name) => Object.hasOwn(mock.on, name));
    const result = await (mock.on[key] ?? (Object.hasOwn(defaults, method) ? defaults[method] : refuse))(exchange);
    if (result?.constructor === Object) exchange.reply(result);
  }

  const listening = await listen(tls ? https.createServer(tls, serve) : http.createServer(serve), port);
  return Object.assign(mock, listening, { url: `${listening.origin}/mcp` });
}

/** A server declares the lists that it has. */
function declaredFor(handlers) {
  const lists = Object.keys(handlers).filter((method) => /^(prompts|resources)\/.*list$/.test(method));
  return Object.fromEntries(lists.map((method) => [method.split('/')[0], {}]));
}

function refuse(exchange) {
  if (exchange.verb !== 'POST') exchange.response.writeHead(405, { allow: 'POST' }).end();
  else if (exchange.id === undefined) exchange.response.writeHead(202).end();
  else exchange.fail(-32601, 'Method not found', { status: 404 });
}
