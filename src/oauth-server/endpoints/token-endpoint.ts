import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Client } from '../clients/client.ts';
import { ClientAuthenticator } from '../clients/client-authenticator.ts';
import { JWT_BEARER } from '../grants/assertions.ts';
import { GrantTypes } from '../grants/grant-types.ts';
import { NotAdmitted } from '../login/identity.ts';
import { OAuthError } from '../oauth-error.ts';
import type { Services } from '../services.ts';
import { Parameters } from './parameters.ts';

/** The handlers of the token endpoint (RFC 6749 §3.2) and the revocation endpoint (RFC 7009). */
export function tokenEndpoints(services: Services) {
  const clients = new ClientAuthenticator(services.clients, services);
  const grantTypes = new GrantTypes(services);

  function issue(client: Client, parameters: Parameters): Promise<object> {
    switch (parameters.required('grant_type')) {
      case 'authorization_code':
        return grantTypes.byCode(client, parameters);
      case 'refresh_token':
        return grantTypes.byRefreshToken(client, parameters);
      case 'client_credentials':
        return grantTypes.byClientCredentials(client, parameters);
      case JWT_BEARER:
        return grantTypes.byAssertion(client, parameters);
      default:
        throw new OAuthError('unsupported_grant_type', 'This gateway does not offer that grant type.');
    }
  }

  return {
    async token(request: FastifyRequest, reply: FastifyReply) {
      const parameters = new Parameters(request.body);
      reply.header('cache-control', 'no-store');
      let client: Client | undefined;
      try {
        client = await clients.authenticate(parameters, request.headers.authorization);
        return await issue(client, parameters);
      } catch (failure) {
        const error = failure instanceof NotAdmitted ? new OAuthError('invalid_grant', failure.message) : failure;
        if (error instanceof OAuthError) {
          services.events.record(
            'token.refused',
            { client: client?.id },
            { error: error.error, reason: error.error_description },
          );
        }
        throw error;
      }
    },

    async revoke(request: FastifyRequest, reply: FastifyReply) {
      const parameters = new Parameters(request.body);
      const client = await clients.authenticate(parameters, request.headers.authorization);
      await grantTypes.revoke(client.id, parameters.required('token'));
      return reply.send();
    },
  };
}
