import type { KoaContextWithOIDC, Provider } from 'oidc-provider';
import type { Client } from '../clients/client.ts';
import { JWT_BEARER } from '../grants/assertions.ts';
import { GrantTypes, type Params } from '../grants/grant-types.ts';
import { NotAdmitted } from '../login/identity.ts';
import { OAuthError, oauthReply } from '../oauth-error.ts';
import type { Services } from '../services.ts';

type Handler = (client: Client, params: Params) => Promise<object>;

/** Puts `GrantTypes` behind oidc-provider's token and revocation endpoints. */
export function adaptTokenEndpoints(provider: Provider, services: Services): void {
  const { clients, events, telemetry } = services;
  const tokens = new GrantTypes(services);

  const grantType = (name: string, required: string[], optional: string[], handle: Handler) => {
    const respond = async (ctx: KoaContextWithOIDC) => {
      const params = ctx.oidc.params as Params;
      const missing = required.find((parameter) => !params[parameter]);
      if (missing) throw new OAuthError('invalid_request', `The ${missing} parameter is missing.`);
      ctx.body = await handle(await clients.find(ctx.oidc.client?.clientId as string), params).catch((error) => {
        throw error instanceof NotAdmitted ? new OAuthError('invalid_grant', error.message) : error;
      });
    };
    provider.registerGrantType(name, respond, [...required, ...optional, 'resource'], 'resource');
  };
  grantType('authorization_code', ['code'], ['code_verifier', 'redirect_uri'], async (client, params) =>
    tokens.byCode(client, params, await provider.AuthorizationCode.find(params.code as string)),
  );
  grantType('refresh_token', ['refresh_token'], ['scope'], (client, params) => tokens.byRefreshToken(client, params));
  grantType('client_credentials', [], ['scope'], (client, params) => tokens.byClientCredentials(client, params));
  grantType(JWT_BEARER, ['assertion'], ['scope'], (client, params) => tokens.byAssertion(client, params));

  provider.on('grant.error', ({ oidc }, { error, error_description: reason }) => {
    events.record('token.refused', { client: oidc.client?.clientId }, { error, reason });
  });

  provider.use(async (ctx, next) => {
    await next();
    const route = ctx.oidc?.route;
    if (route !== 'token' && route !== 'revocation') return;
    try {
      if (ctx.state.failure && !ctx.state.failure.expose) throw ctx.state.failure;
      if (route === 'revocation') await revoke(ctx as KoaContextWithOIDC, tokens);
    } catch (failure) {
      const { status, headers, body } = oauthReply(failure, telemetry.log);
      ctx.set(headers);
      ctx.status = status;
      ctx.body = body;
    }
  });
}

/** oidc-provider has authenticated the client by now. It then found no token of its own, or declined a JWT. */
async function revoke(ctx: KoaContextWithOIDC, tokens: GrantTypes): Promise<void> {
  if (ctx.status !== 200 && (ctx.body as Params).error !== 'unsupported_token_type') return;
  await tokens.revoke(ctx.oidc.client?.clientId as string, ctx.oidc.params?.token as string);
  ctx.status = 200;
  ctx.body = '';
}
