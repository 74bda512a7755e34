import type { FastifyInstance, FastifyPluginAsync, FastifySchema } from 'fastify';
import type { Config } from '../config/schema/config.ts';
import { resourceScopes } from './challenges.ts';
import { openRoutes } from './open-routes.ts';
import { EVERY_ENDPOINT, METADATA_PATH, resourceUrl, SLUG, TRANSPORTS, type Transport } from './resources.ts';

const strings = { type: 'array', items: { type: 'string' } };

const response = {
  200: {
    description: 'Protected resource metadata (RFC 9728).',
    type: 'object',
    required: ['resource', 'authorization_servers'],
    properties: {
      resource: { type: 'string' },
      authorization_servers: strings,
      scopes_supported: strings,
      bearer_methods_supported: strings,
    },
  },
};

const params = {
  type: 'object',
  required: ['name'],
  properties: { name: { type: 'string', description: 'A server or a group.' } },
};

/** Whether hosts are sent to the built-in authorization server, which is then the only one advertised. */
export function signsPeopleIn({ auth }: Pick<Config, 'auth'>): boolean {
  return auth.login !== undefined || auth.issuers.length === 0;
}

/** Serves RFC 9728 metadata. Every well-formed name is answered, so that strangers cannot learn which exist. */
export function metadataRoutes(config: Pick<Config, 'auth' | 'publicUrl'>): FastifyPluginAsync {
  const { auth, publicUrl } = config;
  const scopes = resourceScopes(auth.scopes);
  const describe = (endpoint: string, transport?: Transport) => ({
    resource: resourceUrl(publicUrl, endpoint, transport),
    authorization_servers: signsPeopleIn(config) ? [publicUrl] : auth.issuers.map(({ issuer }) => issuer),
    scopes_supported: scopes.length > 0 ? scopes : undefined,
    bearer_methods_supported: ['header'],
  });
  const about = (what: string, more?: FastifySchema) => ({
    schema: { summary: `Where to get a token for ${what}`, tags: ['authorization'], security: [], response, ...more },
  });

  const routes = (app: FastifyInstance) => {
    app.get('', about('the whole gateway'), async () => describe(EVERY_ENDPOINT));
    for (const transport of TRANSPORTS) {
      app.get(`/${transport}`, about('the merged endpoint'), async () => describe('', transport));
      app.get<{ Params: { name: string } }>(
        `/${transport}/:name`,
        about('one server or group', { params }),
        (request, reply) => {
          const { name } = request.params;
          return SLUG.test(name) ? reply.send(describe(name, transport)) : reply.callNotFound();
        },
      );
    }
  };
  return async (app) => openRoutes(app, METADATA_PATH, routes);
}
