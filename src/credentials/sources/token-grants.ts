import type { ClientCredentialsEntry, TokenExchangeEntry } from '../../config/schema/credentials.ts';
import { discoverIssuer } from '../../net/discovery.ts';
import type { Caller } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { serviceUrls } from '../../upstream/openapi/service-urls.ts';
import type { UpstreamContext } from '../../upstream/upstream.ts';
import { Declined, noCredential } from '../faults.ts';
import type { Issuer, IssuerSettings } from '../issuer/issuer.ts';
import type { Parameters } from '../issuer/token-endpoint.ts';
import { bearer, type Credential, canonicalUrl, lasting, type Source } from '../source.ts';

const ACCESS_TOKEN = 'urn:ietf:params:oauth:token-type:access_token';
const ASSUMED_LIFETIME_MS = 5 * 60_000;
const SETTINGS_CACHE_MS = 10 * 60_000;
/** The issuer has nothing against the gateway, but will not act for this caller. */
const ABOUT_THE_CALLER = new Set(['invalid_grant', 'interaction_required', 'consent_required', 'access_denied']);

export type ProviderToken = (caller: Caller) => Promise<string | undefined>;

export function clientCredentialsSource(
  auth: ClientCredentialsEntry,
  issuer: Issuer,
  context: UpstreamContext,
): Source {
  const grant = tokenRequester(auth, issuer, context);
  return {
    shows: 'gateway',
    keyOf: () => '',
    obtain: () => grant('client_credentials', {}).catch((error) => Promise.reject(noCredential(context.name, error))),
  };
}

export function tokenExchangeSource(
  auth: TokenExchangeEntry,
  issuer: Issuer,
  context: UpstreamContext,
  providerToken: ProviderToken,
): Source {
  const { name, publicUrl } = context;
  const grant = tokenRequester(
    auth.onBehalfOf ? { clientAuthentication: 'post', resource: false, ...auth } : auth,
    issuer,
    context,
  );
  const exchange = (token: string) =>
    auth.onBehalfOf
      ? grant('urn:ietf:params:oauth:grant-type:jwt-bearer', { assertion: token, requested_token_use: 'on_behalf_of' })
      : grant('urn:ietf:params:oauth:grant-type:token-exchange', {
          subject_token: token,
          subject_token_type: ACCESS_TOKEN,
          requested_token_type: ACCESS_TOKEN,
        });
  return {
    shows: 'account',
    // What one token was exchanged for must not serve another, which may have fewer rights.
    keyOf: (caller) => caller,
    async obtain(caller) {
      // The gateway's own tokens mean nothing to another issuer, and would let it into the gateway.
      const token = caller.claims.iss === publicUrl ? await providerToken(caller) : caller.token;
      if (token === undefined) {
        const advice = 'Sign in again through the provider in auth.login, or use a token from one of auth.issuers.';
        throw new Fault(
          'not_connected',
          `The server "${name}" needs your provider's token, and there is none. ${advice}`,
        );
      }
      return exchange(token).catch((cause) => {
        if (!(cause instanceof Declined && ABOUT_THE_CALLER.has(cause.code))) throw noCredential(name, cause);
        const message = `Your provider gave you no token for the server "${name}" (${cause.code}). Sign in again, or ask your administrator for access.`;
        throw new Fault('denied', message, { cause });
      });
    },
  };
}

/** Makes the function that asks the entry's issuer for a token, by any grant type. */
function tokenRequester(auth: ClientCredentialsEntry | TokenExchangeEntry, issuer: Issuer, { entry }: UpstreamContext) {
  const { tokenUrl, audience, scopes = [] } = auth;
  const key = auth.privateKey === undefined ? undefined : { pem: auth.privateKey, id: auth.keyId };
  const client = { id: auth.clientId, secret: auth.clientSecret, authentication: auth.clientAuthentication, key };
  let known: { settings: IssuerSettings; until: number } | undefined;

  async function findSettings(): Promise<IssuerSettings> {
    const resource = auth.resource === false ? undefined : (auth.resource ?? canonicalUrl(serviceUrls(entry)[0] ?? ''));
    if (tokenUrl) return { metadata: { issuer: auth.issuer ?? tokenUrl, token_endpoint: tokenUrl }, resource, scopes };
    if (auth.issuer) return { metadata: await discoverIssuer(auth.issuer, issuer.fetch), resource, scopes };
    return issuer.discover();
  }

  return async (type: string, parameters: Parameters): Promise<Credential> => {
    if (!known || Date.now() > known.until)
      known = { settings: await findSettings(), until: Date.now() + SETTINGS_CACHE_MS };
    const { metadata, resource, scopes } = known.settings;
    const target = { audience, resource: audience && !auth.resource ? undefined : resource, scope: scopes.join(' ') };
    const endpoint = await issuer.endpoint(metadata, client);
    const { accessToken, lifetimeMs } = await endpoint.grant(type, { ...target, ...parameters, ...auth.parameters });
    return bearer(accessToken, lasting(lifetimeMs ?? ASSUMED_LIFETIME_MS));
  };
}
