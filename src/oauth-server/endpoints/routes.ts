import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { openRoutes } from '../../auth/open-routes.ts';
import { register } from '../clients/registration.ts';
import { OAuthError, oauthReply } from '../oauth-error.ts';
import { PATHS } from '../paths.ts';
import type { Services } from '../services.ts';
import { serverMetadata } from './metadata.ts';
import { SCHEMAS } from './route-schemas.ts';

const MAX_REGISTRATION_BYTES = 16 * 1024;

/** The endpoints that programs call. They use no cookies, so pages of any origin may call them too. */
export function oauthRoutes(services: Services): FastifyPluginAsync {
  const { config, auth, telemetry, throttle } = services;
  const metadata = serverMetadata(config);
  const { pathname } = new URL(config.publicUrl);

  return async (app) => {
    app.setErrorHandler((error, _request, reply) => {
      const { status, headers, body } = oauthReply(error, telemetry.log);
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
    for (const name of ['token', 'revoke'] as const) {
      openRoutes(app, PATHS[name], (scope) => {
        scope.removeAllContentTypeParsers();
        scope.addContentTypeParser('*', (_request, _unread, done) => done(null));
        scope.post('', { schema: SCHEMAS[name], onRequest: throttle.request }, (request, reply) =>
          handOver(services, request, reply),
        );
      });
    }
    if (!metadata.registration_endpoint) return;
    openRoutes(app, PATHS.register, (scope) => {
      const options = { schema: SCHEMAS.register, onRequest: throttle.request, bodyLimit: MAX_REGISTRATION_BYTES };
      scope.post('', options, async (request, reply) =>
        reply.code(201).header('cache-control', 'no-store').send(registerClient(services, request)),
      );
    });
  };
}

/** Lets oidc-provider answer, with the headers that are set so far. */
export async function handOver({ engine }: Services, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  const provider = await engine();
  reply.hijack();
  for (const [name, value] of Object.entries(reply.getHeaders())) reply.raw.setHeader(name, value as string);
  await provider.callback()(request.raw, reply.raw);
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
