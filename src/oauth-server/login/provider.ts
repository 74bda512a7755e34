import * as oidc from 'openid-client';
import type { Claims } from '../../auth/caller.ts';
import type { LoginEntry } from '../../config/schema/sign-in.ts';
import type { Fetch } from '../../net/bounded-fetch.ts';
import { basicAuthorization, isAboutScope, sendsSecretInBody } from '../../net/token-requests.ts';
import { randomId } from '../../state/keys.ts';
import { GITHUB_SCOPES, GitHub } from './github.ts';
import { NotAdmitted } from './identity.ts';
import type { ProviderTokens } from './login-record.ts';
import { ProviderError, withoutTokens } from './provider-error.ts';

/** What ties a provider's answer to the request that we sent. */
export interface LoginChecks {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

export const CLIENT_REMEDY =
  'Check auth.login.clientId and clientSecret. If the client is registered for one way of sending its secret, set auth.login.clientAuthentication to basic or post.';

/** The gateway as a client of the provider in `auth.login`. Its methods throw `ProviderError` when it refuses. */
export class LoginProvider {
  /** The provider's successful replies to the refreshes that are in progress, by refresh token. */
  private readonly refreshReplies = new Map<string, Response>();

  private constructor(
    private readonly entry: LoginEntry,
    private readonly redirectUri: string,
    private readonly client: oidc.Configuration,
    fetch: Fetch,
    private readonly github?: GitHub,
  ) {
    client[oidc.customFetch] = async (url, init) => {
      const response = await fetch(url, init as RequestInit);
      const token = init.body instanceof URLSearchParams && init.body.get('refresh_token');
      if (token && response.ok) this.refreshReplies.set(token, response.clone());
      return response;
    };
  }

  static async connect(entry: LoginEntry, redirectUri: string, fetch: Fetch): Promise<LoginProvider> {
    const { issuer, clientId } = entry;
    const execute = issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [];
    if (entry.type !== 'github') {
      const options = { execute: [...execute, oidc.enableNonRepudiationChecks], [oidc.customFetch]: fetch };
      const client = await oidc.discovery(new URL(issuer), clientId, {}, authentication(entry), options);
      return new LoginProvider(entry, redirectUri, client, fetch);
    }
    const github = new GitHub(issuer, fetch);
    const client = new oidc.Configuration(github.metadata, clientId, {}, authentication(entry));
    for (const extend of execute) extend(client);
    return new LoginProvider(entry, redirectUri, client, github.fetchToken, github);
  }

  /** It never has a `resource`, which Entra refuses. */
  async authorizationUrl({ state, nonce, verifier }: LoginChecks, anotherAccount: boolean): Promise<string> {
    const { type, parameters } = this.entry;
    const all = {
      scope: this.scope,
      // OpenID Connect Core §11 ties offline access to this prompt. Entra does not, and would ask for an admin.
      ...(type === 'openid' && this.offline && { prompt: 'consent' }),
      ...(type === 'google' && { prompt: 'consent', access_type: 'offline' }),
      ...parameters,
      redirect_uri: this.redirectUri,
      state,
      nonce: this.github ? '' : nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    };
    // Every OpenID provider knows `login`, but Google and GitHub know only `select_account`.
    const choose = type === 'openid' ? 'login' : 'select_account';
    if (anotherAccount) all.prompt = all.prompt === 'consent' ? `${choose} consent` : choose;
    const query = new URLSearchParams(Object.entries(all).filter(([, value]) => value));
    return oidc.buildAuthorizationUrl(this.client, query).href;
  }

  async redeem(query: string, { state, nonce, verifier }: LoginChecks): Promise<ProviderTokens> {
    const checks = { expectedState: state, pkceCodeVerifier: verifier, ...(!this.github && { expectedNonce: nonce }) };
    try {
      const response = await oidc.authorizationCodeGrant(this.client, new URL(this.redirectUri + query), checks);
      return { ...tokensOf(response), idClaims: response.claims(), idToken: 'current' };
    } catch (error) {
      if (!(error instanceof oidc.AuthorizationResponseError)) throw await withRemedy(error);
      const said = (error.error_description ?? error.error).slice(0, 500);
      throw new NotAdmitted(`Your provider did not sign you in. Try again, or tell your administrator: ${said}`);
    }
  }

  /**
   * `undefined` when the provider has ended this person's sign-in. A reply that fails validation, as when the provider's
   * keys cannot be fetched, still gives its tokens, because the old refresh token may be spent.
   */
  async refresh(earlier: ProviderTokens, refreshToken: string): Promise<ProviderTokens | undefined> {
    const { idClaims } = earlier;
    try {
      const response = await this.refreshGrant(refreshToken);
      const idToken = response.id_token ? 'current' : 'old';
      return { ...tokensOf(response, refreshToken), idClaims: response.claims() ?? idClaims, idToken };
    } catch (failure) {
      const body = (await this.refreshReplies
        .get(refreshToken)
        ?.json()
        .catch(() => undefined)) as oidc.TokenEndpointResponse | undefined;
      if (typeof body?.access_token === 'string') {
        return { ...tokensOf(body, refreshToken), idClaims, idToken: 'old', invalid: withoutTokens(failure) };
      }
      const error = await ProviderError.from(failure);
      if (!(error instanceof ProviderError) || error.endsSignIn === 'no') throw await withRemedy(error);
      if (error.endsSignIn === 'yes') return undefined;
      const probe = await this.probe();
      if (probe.client === 'accepted') return undefined;
      throw probe.client === 'refused' ? await withRemedy(probe) : error;
    } finally {
      this.refreshReplies.delete(refreshToken);
    }
  }

  /** Redeems a made-up code. How the provider refuses it shows whether it accepts the gateway's client. */
  async probe(): Promise<ProviderError> {
    const parameters = { code: randomId(), code_verifier: randomId() + randomId(), redirect_uri: this.redirectUri };
    const error = await oidc
      .genericGrantRequest(this.client, 'authorization_code', parameters)
      .then(() => new Error('The provider accepted a made-up code.'), ProviderError.from);
    if (error instanceof ProviderError) return error;
    throw error;
  }

  /** What the provider says of the person now. `undefined` when it has no UserInfo endpoint, or that is not read. */
  async userInfo({ accessToken, idClaims }: ProviderTokens): Promise<Claims | undefined> {
    // Entra's UserInfo adds nothing, and refuses the tokens that on-behalf-of needs.
    const { userinfo = this.entry.type !== 'entra' } = this.entry;
    if (this.github) return this.github.claims(accessToken);
    if (!userinfo || !this.client.serverMetadata().userinfo_endpoint) return undefined;
    return oidc.fetchUserInfo(this.client, accessToken, idClaims?.sub as string).catch(async (error) => {
      throw await ProviderError.from(error);
    });
  }

  /**
   * Entra refuses a refresh that names no scope where the API is on the client's own registration, and other providers
   * refuse one that names any. A refusal spends no token, so the other form is tried next.
   */
  private refreshGrant(token: string) {
    const scoped = { scope: this.entry.parameters.scope || this.scope };
    const [first, second] = this.entry.type === 'entra' ? [scoped, {}] : [{}, scoped];
    return oidc.refreshTokenGrant(this.client, token, first).catch((error) => {
      if (!(error instanceof oidc.ResponseBodyError && isAboutScope(error.error))) throw error;
      return oidc.refreshTokenGrant(this.client, token, second);
    });
  }

  private get offline(): boolean {
    return (
      this.entry.type === 'entra' || Boolean(this.client.serverMetadata().scopes_supported?.includes('offline_access'))
    );
  }

  private get scope(): string {
    const needed = this.github
      ? GITHUB_SCOPES
      : ['openid', 'email', 'profile', ...(this.offline ? ['offline_access'] : [])];
    return [...new Set([...needed, ...this.entry.scopes])].join(' ');
  }
}

function authentication({ clientId, clientSecret, clientAuthentication }: LoginEntry): oidc.ClientAuth {
  if (!clientSecret) return oidc.None();
  return (server, client, body, headers) =>
    sendsSecretInBody(clientAuthentication, server.token_endpoint_auth_methods_supported)
      ? oidc.ClientSecretPost(clientSecret)(server, client, body, headers)
      : headers.set('authorization', basicAuthorization(clientId, clientSecret));
}

function tokensOf({ access_token, refresh_token, expires_in }: oidc.TokenEndpointResponse, refreshToken?: string) {
  return {
    accessToken: access_token,
    refreshToken: refresh_token || refreshToken,
    expiresAt: Number(expires_in) ? Date.now() + Number(expires_in) * 1000 : undefined,
  };
}

async function withRemedy(failure: unknown): Promise<unknown> {
  const error = await ProviderError.from(failure);
  return error instanceof ProviderError && error.client === 'refused'
    ? new Error(`${error.message}. ${CLIENT_REMEDY}`)
    : error;
}
