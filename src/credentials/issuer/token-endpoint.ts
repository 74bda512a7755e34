import * as oidc from 'openid-client';
import type { Fetch } from '../../net/bounded-fetch.ts';
import type { IssuerMetadata } from '../../net/discovery.ts';
import { isAboutScope } from '../../net/token-requests.ts';
import { Declined } from '../faults.ts';
import { authenticationsOf, type IssuerClient } from './client-authentication.ts';

const CLIENT_ERRORS = ['invalid_client', 'unauthorized_client', 'invalid_request'];

export interface Tokens {
  readonly accessToken: string;
  readonly refreshToken: string | undefined;
  readonly lifetimeMs: number | undefined;
  /** What was granted, if the issuer says. */
  readonly scopes: string[] | undefined;
}

/** Those that are `undefined` are left out. */
export type Parameters = Record<string, string | undefined>;

export interface Checks {
  readonly state: string;
  readonly verifier: string;
}

/** One client at one issuer. It loads openid-client, so import it only when it is needed. */
export class TokenEndpoint {
  private readonly configuration: oidc.Configuration;
  /** Another way to present the same credentials, for when the issuer refuses the first. */
  private readonly alternative: oidc.Configuration | undefined;

  constructor(metadata: IssuerMetadata, client: IssuerClient, fetch: Fetch) {
    [this.configuration, this.alternative] = authenticationsOf(client, metadata).map((authenticate) => {
      const configuration = new oidc.Configuration(metadata as oidc.ServerMetadata, client.id, {}, authenticate);
      configuration[oidc.customFetch] = lenient(fetch);
      // `fetch` is what decides which URLs may use plain HTTP.
      oidc.allowInsecureRequests(configuration);
      return configuration;
    }) as [oidc.Configuration, oidc.Configuration?];
  }

  grant(type: string, parameters: Parameters): Promise<Tokens> {
    return this.request((client) => oidc.genericGrantRequest(client, type, formOf(parameters))).then(tokensOf);
  }

  /** Some issuers refuse a refresh that names scopes, and Entra can refuse one that does not. A refusal spends no token. */
  refresh(token: string, resource: string | undefined, scopes: readonly string[]): Promise<Tokens> {
    const parameters = { refresh_token: token, resource };
    return this.grant('refresh_token', parameters).catch((error) => {
      if (!(error instanceof Declined && isAboutScope(error.code) && scopes.length > 0)) throw error;
      return this.grant('refresh_token', { ...parameters, scope: scopes.join(' ') });
    });
  }

  async authorizationUrl({ state, verifier }: Checks, parameters: Parameters): Promise<URL> {
    const pkce = { code_challenge: await oidc.calculatePKCECodeChallenge(verifier), code_challenge_method: 'S256' };
    return oidc.buildAuthorizationUrl(this.configuration, formOf({ ...parameters, ...pkce, state }));
  }

  /** Checks `state` and `iss` (RFC 9207 §2.4) before it believes an error or sends the code anywhere. */
  redeem(callback: URL, { state, verifier }: Checks, parameters: Parameters): Promise<Tokens> {
    const checks = { expectedState: state, pkceCodeVerifier: verifier };
    return this.request((client) => oidc.authorizationCodeGrant(client, callback, checks, formOf(parameters))).then(
      tokensOf,
    );
  }

  revoke(token: string): Promise<void> {
    return this.request((client) => oidc.tokenRevocation(client, token));
  }

  /** Throws `Declined`. If the alternative is refused too, the first refusal is the one reported. */
  private async request<T>(send: (client: oidc.Configuration) => Promise<T>): Promise<T> {
    const isAboutClient = (error: unknown) =>
      error instanceof oidc.ResponseBodyError && CLIENT_ERRORS.includes(error.error);
    try {
      return await send(this.configuration).catch((first) => {
        if (!this.alternative || !isAboutClient(first)) throw first;
        return send(this.alternative).catch((second) => Promise.reject(isAboutClient(second) ? first : second));
      });
    } catch (error) {
      const declined = error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError;
      throw declined ? new Declined(error.error, error.error_description) : error;
    }
  }
}

function formOf(parameters: Parameters): URLSearchParams {
  return new URLSearchParams(Object.entries(parameters).filter((pair): pair is [string, string] => Boolean(pair[1])));
}

/** Issuers report errors on 200, send nulls and invent token types. An ID token is of no use here, so it is dropped. */
function lenient(fetch: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status >= 500 || !response.headers.get('content-type')?.includes('json')) return response;
    const body = await response.json().catch(() => ({}));
    const fields = Object.fromEntries(Object.entries(body ?? {}).filter(([, value]) => value !== null));
    const error = errorOf(response.status, fields.error);
    const scope = Array.isArray(fields.scope) ? fields.scope.join(' ') : fields.scope;
    const status = error ? 400 : response.status;
    return Response.json({ ...fields, error, scope, id_token: undefined, token_type: 'bearer' }, { status });
  };
}

/** An answer about the gateway's own rate or client must not read as a refusal of one person, whatever its code. */
function errorOf(status: number, code: unknown): unknown {
  if (status === 429) return 'temporarily_unavailable';
  // Auth0 answers a wrong secret so.
  return status === 401 && code === 'access_denied' ? 'invalid_client' : code;
}

function tokensOf({ access_token, refresh_token, expires_in, scope }: oidc.TokenEndpointResponse): Tokens {
  if (!/^[!-~]+$/.test(access_token)) throw new Error('The issuer sent an access token that a header cannot carry.');
  return {
    accessToken: access_token,
    refreshToken: refresh_token,
    lifetimeMs: expires_in ? expires_in * 1000 : undefined,
    scopes: scope?.match(/[^\s,]+/g) ?? undefined,
  };
}
