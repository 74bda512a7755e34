import type { FastifyPluginAsync } from 'fastify';
import { SLUG } from '../auth/resources.ts';
import { IDENTITY_PATH } from '../credentials/sources/identity.ts';
import { addressesOf, CONNECTIONS_PATH, clientMetadata } from '../credentials/sources/oauth/urls.ts';
import { metadataUrls } from '../net/discovery.ts';
import { connectionRoutes } from './connections.ts';
import type { AccountParts } from './parts.ts';
import { SCHEMAS } from './route-schemas.ts';

const KEYS_PATH = `${IDENTITY_PATH}/jwks.json`;
const CACHED = { 'cache-control': 'public, max-age=300' };

/** The pages for people's connections, and the documents that servers and their issuers read about the gateway. */
export function accountRoutes(parts: AccountParts): FastifyPluginAsync {
  const { publicUrl } = parts.config;
  const issuer = {
    issuer: publicUrl + IDENTITY_PATH,
    jwks_uri: publicUrl + KEYS_PATH,
    id_token_signing_alg_values_supported: ['ES256'],
  };
  return async (app) => {
    app.register(connectionRoutes(parts));

    app.get(KEYS_PATH, { schema: SCHEMAS.keys }, (_, reply) =>
      reply.headers(CACHED).send({ keys: parts.identityKeys.publicJwks }),
    );
    for (const url of metadataUrls(new URL(IDENTITY_PATH, publicUrl).href)) {
      app.get(new URL(url).pathname, { schema: SCHEMAS.issuer }, (_, reply) => reply.headers(CACHED).send(issuer));
    }
    // Every name gets a document, so strangers cannot learn which servers exist, and a renamed one still refreshes.
    app.get(`${CONNECTIONS_PATH}/:server/client.json`, { schema: SCHEMAS.document }, (request, reply) => {
      const { server } = request.params as { server: string };
      if (!SLUG.test(server)) return reply.callNotFound();
      return reply
        .headers(CACHED)
        .send({ client_id: addressesOf(publicUrl, server).document, ...clientMetadata(publicUrl, server) });
    });
  };
}
