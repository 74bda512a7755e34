import { createPrivateKey } from 'node:crypto';
import { importPKCS8 } from 'jose/key/import';
import * as oidc from 'openid-client';
import type { Fetch } from '../../net/bounded-fetch.ts';
import type { IssuerMetadata } from '../../net/discovery.ts';
import { Declined } from '../faults.ts';

export interface IssuerClient {
  readonly id: string;
  readonly secret?: string | undefined;
  readonly authentication?: 'basic' | 'post' | 'none' | undefined;
  readonly key?: { readonly pem: string; readonly id: string | undefined } | undefined;
}

export interface Tokens {
  readonly accessToken: string;
  readonly refreshToken: string | undefined;
  readonly lifetimeMs: number | undefined;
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

  constructor(metadata: IssuerMetadata, client: IssuerClient, fetch: Fetch) {
    const authenticate = authenticationOf(client, metadata);
    this.configuration = new oidc.Configuration(metadata as oidc.ServerMetadata, client.id, {}, authenticate);
    this.configuration[oidc.customFetch] = lenient(fetch);
    // `fetch` is what decides which URLs may use plain HTTP.
    oidc.allowInsecureRequests(this.configuration);
  }

  grant(type: string, parameters: Parameters): Promise<Tokens> {
    return tokensOf(oidc.genericGrantRequest(this.configuration, type, formOf(parameters)));
  }

  async authorizationUrl({ state, verifier }: Checks, parameters: Parameters): Promise<URL> {
    const pkce = { code_challenge: await oidc.calculatePKCECodeChallenge(verifier), code_challenge_method: 'S256' };
    return oidc.buildAuthorizationUrl(this.configuration, formOf({ ...parameters, ...pkce, state }));
  }

  /** Checks `state` and `iss` (RFC 9207 §2.4) before it believes an error or sends the code anywhere. */
  redeem(callback: URL, { state, verifier }: Checks, parameters: Parameters): Promise<Tokens> {
    const checks = { expectedState: state, pkceCodeVerifier: verifier };
    return tokensOf(oidc.authorizationCodeGrant(this.configuration, callback, checks, formOf(parameters)));
  }

  revoke(token: string): Promise<void> {
    return oidc.tokenRevocation(this.configuration, token);
  }
}

function formOf(parameters: Parameters): URLSearchParams {
  return new URLSearchParams(Object.entries(parameters).filter((pair): pair is [string, string] => Boolean(pair[1])));
}

function authenticationOf(
  { id, secret, authentication, key }: IssuerClient,
  metadata: IssuerMetadata,
): oidc.ClientAuth {
  if (key) return async (...request) => oidc.PrivateKeyJwt({ key: await signingKey(key.pem), kid: key.id })(...request);
  if (!secret || authentication === 'none') return oidc.None();
  const offersPost = [metadata.token_endpoint_auth_methods_supported].flat().includes('client_secret_post');
  if (authentication ? authentication === 'post' : offersPost) return oidc.ClientSecretPost(secret);
  // openid-client also escapes "-", "_" and ".", which the many issuers that decode nothing then refuse.
  const pair = Buffer.from([id, secret].map(encodeURIComponent).join(':')).toString('base64');
  return (_issuer, _client, _body, headers) => headers.set('authorization', `Basic ${pair}`);
}

function signingKey(pem: string) {
  const key = createPrivateKey(pem);
  const algorithm = key.asymmetricKeyType === 'rsa' ? 'RS256' : 'ES256';
  return importPKCS8(key.export({ type: 'pkcs8', format: 'pem' }).toString(), algorithm);
}

/** Issuers report errors on 200, send nulls and invent token types. An ID token is of no use here, so it is not judged. */
function lenient(fetch: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status >= 500 || !response.headers.get('content-type')?.includes('json')) return response;
    const body = await response.json().catch(() => ({}));
    const fields = Object.fromEntries(Object.entries(body ?? {}).filter(([, value]) => value !== null));
    const status = fields.error ? 400 : response.status;
    return Response.json({ ...fields, id_token: undefined, token_type: 'bearer' }, { status });
  };
}

async function tokensOf(request: Promise<oidc.TokenEndpointResponse>): Promise<Tokens> {
  const { access_token, refresh_token, expires_in } = await request.catch((error) => {
    const declined = error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError;
    throw declined ? new Declined(error.error, error.error_description) : error;
  });
  if (!/^[!-~]+$/.test(access_token)) throw new Error('The issuer sent an access token that a header cannot carry.');
  return {
    accessToken: access_token,
    refreshToken: refresh_token,
    lifetimeMs: expires_in ? expires_in * 1000 : undefined,
  };
}
