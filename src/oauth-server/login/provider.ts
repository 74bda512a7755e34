import * as oidc from 'openid-client';
import type { Claims } from '../../auth/caller.ts';
import type { LoginEntry } from '../../config/schema/sign-in.ts';
import type { Fetch } from '../../net/bounded-fetch.ts';
import { GITHUB_SCOPES, GitHub } from './github.ts';
import { NotAdmitted } from './identity.ts';

/** The errors with which providers say that a person's sign-in is over. Any other may pass, and signs no one out. */
const REFUSALS = new Set([
  'invalid_grant',
  'access_denied',
  'interaction_required',
  'unauthorized',
  'admin_policy_enforced',
  'bad_refresh_token',
]);

/** What ties a provider's answer to the request that we sent. */
export interface LoginChecks {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

export interface ProviderTokens {
  readonly accessToken: string;
  readonly refreshToken?: string | undefined;
  readonly expiresAt?: number | undefined;
  readonly idClaims?: Claims | undefined;
}

/** The gateway as a client of the provider in `auth.login`. */
export class LoginProvider {
  private constructor(
    private readonly entry: LoginEntry,
    private readonly redirectUri: string,
    private readonly client: oidc.Configuration,
    private readonly github?: GitHub,
  ) {}

  static async connect(entry: LoginEntry, redirectUri: string, fetch: Fetch): Promise<LoginProvider> {
    const { issuer, clientId, clientSecret } = entry;
    const authenticate = authentication(clientSecret);
    const execute = issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [];
    if (entry.type !== 'github') {
      execute.push(oidc.enableNonRepudiationChecks);
      const options = { execute, [oidc.customFetch]: fetch };
      return new LoginProvider(
        entry,
        redirectUri,
        await oidc.discovery(new URL(issuer), clientId, {}, authenticate, options),
      );
    }
    const github = new GitHub(issuer, fetch);
    const client = new oidc.Configuration(github.metadata, clientId, {}, authenticate);
    client[oidc.customFetch] = github.fetchToken;
    for (const extend of execute) extend(client);
    return new LoginProvider(entry, redirectUri, client, github);
  }

  /** It never has a `resource`, which Entra refuses. */
  async authorizationUrl({ state, nonce, verifier }: LoginChecks): Promise<string> {
    const { type, scopes, parameters } = this.entry;
    const offline = type === 'entra' || this.client.serverMetadata().scopes_supported?.includes('offline_access');
    const needed = this.github ? GITHUB_SCOPES : ['openid', 'email', 'profile', ...(offline ? ['offline_access'] : [])];
    const all = {
      scope: [...new Set([...needed, ...scopes])].join(' '),
      // OpenID Connect Core §11 ties offline access to this prompt. Entra does not, and would ask for an admin.
      ...(type === 'openid' && offline && { prompt: 'consent' }),
      ...(type === 'google' && { prompt: 'consent', access_type: 'offline' }),
      ...parameters,
      redirect_uri: this.redirectUri,
      state,
      nonce: this.github ? '' : nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    };
    return oidc.buildAuthorizationUrl(
      this.client,
      new URLSearchParams(Object.entries(all).filter(([, value]) => value)),
    ).href;
  }

  async redeem(query: string, { state, nonce, verifier }: LoginChecks): Promise<ProviderTokens> {
    const checks = { expectedState: state, pkceCodeVerifier: verifier, ...(!this.github && { expectedNonce: nonce }) };
    try {
      return tokensOf(await oidc.authorizationCodeGrant(this.client, new URL(this.redirectUri + query), checks));
    } catch (error) {
      if (!(error instanceof oidc.AuthorizationResponseError)) throw error;
      const said = (error.error_description ?? error.error).slice(0, 500);
      throw new NotAdmitted(`Your provider did not sign you in. Try again, or tell your administrator: ${said}`);
    }
  }

  /** `undefined` when the provider refuses. */
  async refresh(tokens: ProviderTokens & { refreshToken: string }): Promise<ProviderTokens | undefined> {
    try {
      return tokensOf(await oidc.refreshTokenGrant(this.client, tokens.refreshToken), tokens);
    } catch (error) {
      if (error instanceof oidc.ResponseBodyError && REFUSALS.has(error.error)) return undefined;
      throw error;
    }
  }

  /** `undefined` when the provider no longer accepts the access token. */
  async claims({ accessToken, idClaims }: ProviderTokens): Promise<Claims | undefined> {
    if (this.github) return this.github.claims(accessToken);
    // Entra's UserInfo adds nothing, and refuses the tokens that on-behalf-of needs.
    const { userinfo = this.entry.type !== 'entra' } = this.entry;
    if (!userinfo || !this.client.serverMetadata().userinfo_endpoint) return idClaims;
    try {
      const more = await oidc.fetchUserInfo(this.client, accessToken, idClaims?.sub as string);
      // The word that one address is verified must not pass to another.
      const sameAddress = more.email === undefined || more.email === idClaims?.email;
      return { ...idClaims, ...(!sameAddress && { email_verified: undefined }), ...more };
    } catch (error) {
      const { status, cause } = error as { status?: number; cause?: { status?: number } };
      if ((status ?? cause?.status) === 401) return undefined;
      throw error;
    }
  }
}

/** In the body where the provider allows it: many do not decode Basic credentials as RFC 6749 §2.3.1 asks. */
function authentication(secret: string | undefined): oidc.ClientAuth {
  if (!secret) return oidc.None();
  return (server, ...request) => {
    const inBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (inBody ? oidc.ClientSecretPost : oidc.ClientSecretBasic)(secret)(server, ...request);
  };
}

function tokensOf(
  response: oidc.TokenEndpointResponse & oidc.TokenEndpointResponseHelpers,
  earlier?: ProviderTokens,
): ProviderTokens {
  return {
    accessToken: response.access_token,
    refreshToken: response.refresh_token ?? earlier?.refreshToken,
    expiresAt: response.expires_in === undefined ? undefined : Date.now() + response.expires_in * 1000,
    idClaims: response.claims() ?? earlier?.idClaims,
  };
}
