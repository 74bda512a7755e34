import { readFileSync } from 'node:fs';
import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import cors from '@fastify/cors';
import Fastify, { type FastifyInstance, type FastifyPluginAsync, type FastifyReply } from 'fastify';
import { TRANSPORTS } from '../../auth/resources.ts';
import type { Bounds } from '../../config/schema/bounds.ts';
import type { Config } from '../../config/schema/config.ts';
import { UNCOMPILED } from '../../net/uncompiled.ts';
import { Fault, formatBytes } from '../../protocol/errors.ts';
import { JSON_TYPE, SSE_TYPE } from '../../protocol/http/headers.ts';
import { Message } from '../../protocol/message.ts';
import type { Log } from '../../telemetry/log.ts';
import type { McpEndpoint } from '../endpoint.ts';
import type { OriginGuard } from './origin.ts';
import { mcpRouteSchema } from './route-schemas.ts';

/** Longer than the 60 s after which balancers drop idle connections, so that it is always they who close. */
const KEEP_ALIVE_MS = 75_000;
const PREFLIGHT_SECONDS = 7200;
const MCP_PATHS = TRANSPORTS.flatMap((transport) =>
  [`/${transport}`, `/${transport}/:name`].map((url) => ({ url, transport })),
);
const MCP_METHODS = ['POST', 'GET', 'DELETE'] as const;
const OTHER_METHODS = ['HEAD', 'PUT', 'PATCH'] as const;

/** The public port: the MCP endpoints, and the `plugins` that serve metadata, sign-in and pages. */
export function createListener(
  config: Config,
  endpoint: McpEndpoint,
  origins: OriginGuard,
  plugins: readonly FastifyPluginAsync[],
  log: Log,
): FastifyInstance {
  const { listen, bounds } = config;
  const http = {
    maxHeaderSize: bounds.requestHeaders,
    connectionsCheckingInterval: 1000,
    requestTimeout: bounds.slowSender,
  };
  const tls = listen.tls && { cert: readFileSync(listen.tls.cert), key: readFileSync(listen.tls.key) };
  const app: FastifyInstance = Fastify({
    ...(tls ? { https: { ...http, ...tls } } : { http }),
    ...UNCOMPILED,
    trustProxy: listen.trustProxy,
    requestTimeout: bounds.slowSender,
    keepAliveTimeout: KEEP_ALIVE_MS,
    exposeHeadRoutes: false,
    routerOptions: { ignoreTrailingSlash: true },
    clientErrorHandler: (error, socket) => refuseConnection(socket, unparsable(error.code, bounds)),
    frameworkErrors: (_error, _request, reply) => send(reply, new Fault('invalid_request', 'The URL is malformed.')),
  });

  app.setNotFoundHandler((_request, reply) => {
    send(reply, new Fault('not_found', `Nothing is served here. The MCP endpoint is ${config.publicUrl}/mcp.`));
  });
  app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) => {
    const refused = !(error instanceof Fault) && (error.statusCode ?? 500) < 500;
    const fault = refused ? new Fault('invalid_request', error.message) : Fault.from(error);
    if (fault.kind === 'internal') log.error({ err: error }, fault.message);
    send(reply, fault, fault.kind === 'internal' ? 500 : error.statusCode);
  });

  app.register(async (mcp) => serveMcp(mcp, endpoint, config.publicUrl));
  app.register(async (rest) => {
    rest.addHook('onRequest', async (request) => origins.checkHost(request.headers));
    rest.register(async (preflight) => servePreflight(preflight, origins));
    for (const plugin of plugins) rest.register(plugin);
  });
  return app;
}

/** The endpoint takes over at the first hook, since the token is checked before the body is read. */
function serveMcp(app: FastifyInstance, endpoint: McpEndpoint, publicUrl: string): void {
  for (const { url, transport } of MCP_PATHS) {
    for (const method of [...MCP_METHODS, ...OTHER_METHODS]) {
      app.route<{ Params: { name?: string } }>({
        url,
        method,
        schema: mcpRouteSchema(transport, method, url),
        onRequest(request, reply) {
          const { name = '' } = request.params;
          if (method === 'GET' && wantsPage(request.headers)) {
            reply.header('cache-control', 'no-store');
            return void reply.redirect(`${publicUrl}/#/connect${name && `?endpoint=${encodeURIComponent(name)}`}`);
          }
          reply.hijack();
          endpoint.accept(request.raw, reply.raw, transport, name, request.ip);
        },
        handler() {},
      });
    }
  }
}

/** Whether a person has opened the URL in a browser. Every name leads to the portal, so strangers learn none. */
function wantsPage({ accept = '', authorization, 'mcp-protocol-version': version }: IncomingHttpHeaders): boolean {
  const isHost = authorization !== undefined || version !== undefined;
  return !isHost && accept.includes('text/html') && !accept.includes(SSE_TYPE) && !accept.includes(JSON_TYPE);
}

async function servePreflight(app: FastifyInstance, origins: OriginGuard): Promise<void> {
  app.addHook('onRequest', async (request) => origins.checkOrigin(request.headers));
  await app.register(cors, {
    origin: true,
    methods: [...MCP_METHODS],
    maxAge: PREFLIGHT_SECONDS,
    strictPreflight: false,
  });
  for (const { url } of MCP_PATHS)
    app.options(url, { schema: { hide: true } }, (_request, reply) => reply.code(204).send());
}

function send(reply: FastifyReply, fault: Fault, status = fault.status): void {
  reply
    .code(status)
    .headers(fault.details.headers ?? {})
    .type(JSON_TYPE)
    .send(Message.fault(undefined, fault).bytes);
}

function unparsable(code: string, bounds: Bounds): Fault {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
    return new Fault(
      'slow_sender',
      `The request took over ${bounds.slowSender / 1000} s to arrive (bounds.slowSender).`,
    );
  }
  if (code !== 'HPE_HEADER_OVERFLOW') return new Fault('invalid_request', 'The request is not valid HTTP.');
  const limit = formatBytes(bounds.requestHeaders);
  return new Fault('headers_too_large', `The headers are over the limit of ${limit} (bounds.requestHeaders).`);
}

/** Node has no response object for a request that it could not parse. */
function refuseConnection(socket: Socket, fault: Fault): void {
  const { bytes } = Message.fault(undefined, fault);
  const status = `HTTP/1.1 ${fault.status} ${STATUS_CODES[fault.status]}`;
  const head = `${status}\r\nconnection: close\r\ncontent-type: ${JSON_TYPE}\r\ncontent-length: ${bytes.length}\r\n\r\n`;
  if (socket.writable) socket.write(head + bytes);
  socket.destroySoon();
}
