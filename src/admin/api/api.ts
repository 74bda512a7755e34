import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { slugOf } from '../../config/slug.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Log } from '../../telemetry/log.ts';
import type { RouteSchema } from '../schemas/route-schema.ts';
import type { Actor } from './actor.ts';
import { ApiError, NO_ROUTE } from './api-error.ts';
import { authorize } from './authorize.ts';
import type { Route } from './route.ts';

/** Finds out who sent a request, or throws an `ApiError`. */
export type Authenticate = (request: FastifyRequest, reply: FastifyReply) => Promise<Actor>;

/** Serves `routes` with what they all share: authentication, the access check, JSON bodies and the form of errors. */
export function api(routes: readonly Route[], authenticate: Authenticate, log: Log): FastifyPluginAsync {
  return async (app) => {
    // `curl -d` labels JSON as a form, and sends no body at all for an action that needs none.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', { parseAs: 'string' }, async (_request: unknown, text: string) => {
      try {
        return text === '' ? undefined : JSON.parse(text);
      } catch {
        throw new ApiError(400, 'The body is not valid JSON.');
      }
    });

    app.decorateRequest('actor');
    app.addHook('onRequest', async (request, reply) => {
      reply.header('cache-control', 'no-store');
      request.setDecorator('actor', await authenticate(request, reply));
    });
    app.setNotFoundHandler(() => {
      throw new ApiError(404, NO_ROUTE);
    });
    app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) => {
      if (error.statusCode && error.statusCode < 500)
        return reply.code(error.statusCode).send({ error: error.message });
      const fault = Fault.from(error);
      if (fault.kind === 'internal') log.error({ err: error }, fault.message);
      const status = fault.kind === 'internal' ? 500 : fault.status === 200 ? 502 : fault.status;
      return reply
        .code(status)
        .headers(fault.details.headers ?? {})
        .send({ error: fault.message });
    });

    for (const { schema, serve } of routes) {
      app.route<{ Params: { server?: string } }, { routeSchema: RouteSchema }>({
        method: schema.method,
        url: schema.path,
        config: { routeSchema: schema },
        async onRequest(request) {
          // The access check and the handler must mean the same server by `My_Wiki`.
          const { params } = request;
          params.server &&= slugOf(params.server) || params.server;
          authorize(request.getDecorator('actor'), schema, params.server);
        },
        handler: (request, reply) => serve(request, reply, request.getDecorator('actor')),
      });
    }
  };
}
