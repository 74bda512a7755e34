import { type Configuration, interactionPolicy, Provider } from 'oidc-provider';
import { hasDigest } from '../../runtime/digest.ts';
import { audienceOf } from '../grants/resource.ts';
import { PATHS, PENDING_MS } from '../paths.ts';
import { BASE_SCOPE } from '../scopes.ts';
import type { Services } from '../services.ts';
import { adapterFor } from './adapter.ts';
import { adaptAuthorization } from './authorization-endpoint.ts';
import { CLIENT_AUTH_ALGORITHMS, CLIENT_AUTH_METHODS } from './metadata.ts';
import { adaptTokenEndpoints } from './token-endpoint.ts';

const CODE_SECONDS = 60;
const OFF = { enabled: false };

/** oidc-provider, which checks authorization requests, issues codes and authenticates clients. */
export function createEngine(services: Services): Provider {
  const { publicUrl } = services.config;
  const provider = new Provider(publicUrl, configure(services));
  // Its URLs and cookies would follow the request's headers. They follow `publicUrl`.
  provider.OIDCContext.prototype.urlFor = provider.urlFor.bind(provider);
  Object.defineProperty(provider.request, 'protocol', { value: new URL(publicUrl).protocol.slice(0, -1) });
  provider.on('server_error', (ctx, error) => Object.assign(ctx.state, { failure: error }));
  // Koa would print these on stderr.
  provider.onerror = (err) => services.telemetry.log.warn({ err }, 'An OAuth request ended early.');
  adaptAuthorization(provider, services);
  adaptTokenEndpoints(provider, services);

  // `Client` is made on first use, from the grant types that are registered by then.
  provider.Client.prototype.compareClientSecret = function (secret) {
    return hasDigest(secret, this.clientSecret as string);
  };
  return provider;
}

function configure({ config, state, outbound, auth, clients }: Services): Configuration {
  const { Prompt, Check } = interactionPolicy;
  const cookie = { httpOnly: true, sameSite: 'lax' } as const;
  return {
    adapter: (model) => adapterFor(model, state, clients),
    fetch: outbound.guarded(),
    jwks: { keys: auth.tokens.keys.privateJwks },
    routes: { authorization: PATHS.authorize, token: PATHS.token, revocation: PATHS.revoke },
    cookies: {
      keys: state.keys.derive('oauth-cookies'),
      names: { session: 'portico-request', interaction: 'portico-consent', resume: 'portico-resume' },
      long: { ...cookie, path: PATHS.authorize },
      short: cookie,
    },
    ttl: { AuthorizationCode: CODE_SECONDS, Interaction: PENDING_MS / 1000, Session: CODE_SECONDS },
    scopes: [BASE_SCOPE],
    responseTypes: ['code'],
    pkce: { required: () => true },
    clientAuthMethods: CLIENT_AUTH_METHODS,
    clientDefaults: { id_token_signed_response_alg: 'ES256' },
    enabledJWA: { clientAuthSigningAlgValues: CLIENT_AUTH_ALGORITHMS },
    features: {
      devInteractions: OFF,
      dPoP: OFF,
      pushedAuthorizationRequests: OFF,
      rpInitiatedLogout: OFF,
      userinfo: OFF,
      revocation: { enabled: true },
      resourceIndicators: {
        defaultResource: () => config.publicUrl,
        getResourceServerInfo: (ctx) => ({
          audience: audienceOf(config.publicUrl, ctx.oidc.params?.resource),
          scope: '',
        }),
      },
    },
    interactions: {
      policy: [new Prompt({ name: 'consent' }, new Check('ask', 'Consent is needed.', (ctx) => !ctx.oidc.result))],
      url: (_ctx, { uid }) => `${config.publicUrl}${PATHS.consent}/${uid}`,
    },
    findAccount: (_ctx, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    loadExistingGrant({ oidc }) {
      const grant = new oidc.provider.Grant({ accountId: oidc.account?.accountId, clientId: oidc.client?.clientId });
      grant.jti = oidc.result?.consent?.grantId as string;
      grant.addOIDCScope(BASE_SCOPE);
      return grant;
    },
    expiresWithSession: () => false,
    renderError(ctx, out, error) {
      ctx.state.failure = error;
      ctx.body = out;
    },
  };
}
