import type { FastifyPluginAsync, FastifyRequest, RouteHandlerMethod } from 'fastify';
import { openRoutes } from '../../auth/open-routes.ts';
import { readForms } from '../../pages/page.ts';
import { register } from '../clients/registration.ts';
import { OAuthError, oauthReply } from '../oauth-error.ts';
import { PATHS } from '../paths.ts';
import type { Services } from '../services.ts';
import { serverMetadata } from './metadata.ts';
import { routesOf, SCHEMAS } from './route-schemas.ts';
import { tokenEndpoints } from './token-endpoint.ts';

const MAX_BODY_BYTES = 64 * 1024;

/** The endpoints that programs call. They use no cookies, so pages of any origin may call them too. */
export function oauthRoutes(services: Services): FastifyPluginAsync {
  const { config, auth, telemetry, throttle } = services;
  const metadata = serverMetadata(config);
  const { pathname } = new URL(config.publicUrl);

  return async (app) => {
    app.setErrorHandler((error, request, reply) => {
      const { status, headers, body } = oauthReply(error, telemetry.log);
      // RFC 6749 §5.2.
      if (status === 401 && request.headers.authorization) reply.header('www-authenticate', 'Basic realm="portico"');
      return reply.code(status).headers(headers).send(body);
    });

    openRoutes(app, PATHS.metadata, (scope) => {
      scope.get('', { schema: SCHEMAS.metadata }, async () => metadata);
      // RFC 8414 §3.1 puts an issuer's path after the well-known name.
      if (pathname !== '/') scope.get(pathname, { schema: { hide: true } }, async () => metadata);
    });
    openRoutes(app, PATHS.jwks, (scope) =>
      scope.get('', { schema: SCHEMAS.jwks }, async () => ({ keys: auth.tokens.keys.publicJwks })),
    );
    await throttle.limitRequests(app);
    const post = (name: 'token' | 'revoke' | 'register', handler: RouteHandlerMethod) => {
      for (const [path, schema] of routesOf(name)) {
        openRoutes(app, path, (scope) => {
          if (name !== 'register') readForms(scope, MAX_BODY_BYTES);
          scope.post('', { schema, bodyLimit: MAX_BODY_BYTES }, handler);
        });
      }
    };
    const { token, revoke } = tokenEndpoints(services);
    post('token', token);
    post('revoke', revoke);
    if (!metadata.registration_endpoint) return;
    post('register', async (request, reply) =>
      reply.code(201).header('cache-control', 'no-store').send(registerClient(services, request)),
    );
  };
}

function registerClient({ clients, events }: Services, request: FastifyRequest) {
  const client = register(request.body);
  const { client_id: id, client_name: name, redirect_uris: redirectUris } = client;
  if (!redirectUris.some((uri) => clients.allowsRedirect(uri))) {
    throw new OAuthError('invalid_redirect_uri', 'This gateway does not admit that client (auth.allowClients).');
  }
  events.record('client.registered', { client: id }, { name, redirectUris, address: request.ip });
  return client;
}
