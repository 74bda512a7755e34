import { createPrivateKey } from 'node:crypto';
import { importPKCS8 } from 'jose/key/import';
import * as oidc from 'openid-client';
import type { IssuerMetadata } from '../../net/discovery.ts';
import { basicAuthorization, sendsSecretInBody } from '../../net/token-requests.ts';

export interface IssuerClient {
  readonly id: string;
  readonly secret?: string | undefined;
  readonly authentication?: 'basic' | 'post' | 'none' | undefined;
  readonly key?: { readonly pem: string; readonly id: string | undefined } | undefined;
}

/** The standard way to present a client's credentials and, where issuers differ and no metadata says how, a second. */
export function authenticationsOf(
  { id, secret, authentication, key }: IssuerClient,
  metadata: IssuerMetadata,
): oidc.ClientAuth[] {
  // Okta wants the token endpoint as the audience. Keys are used only there, so such an assertion opens nothing else.
  if (key) return [metadata.issuer, metadata.token_endpoint].map((audience) => signedAssertion(key, audience));
  if (!secret || authentication === 'none') return [oidc.None()];
  if (sendsSecretInBody(authentication, metadata.token_endpoint_auth_methods_supported))
    return [oidc.ClientSecretPost(secret)];
  // Servers built on MCP's Python SDK want the id in the body too, which other issuers refuse.
  return [false, true].map((idInBody) => (_issuer, _client, body, headers) => {
    headers.set('authorization', basicAuthorization(id, secret));
    if (idInBody) body.set('client_id', id);
  });
}

function signedAssertion({ pem, id }: NonNullable<IssuerClient['key']>, aud: string | undefined): oidc.ClientAuth {
  return async (...request) => {
    const key = createPrivateKey(pem);
    const algorithm = key.asymmetricKeyType === 'rsa' ? 'RS256' : 'ES256';
    const imported = await importPKCS8(key.export({ type: 'pkcs8', format: 'pem' }).toString(), algorithm);
    const options = {
      [oidc.modifyAssertion]: (_header: object, claims: object) => void Object.assign(claims, { aud }),
    };
    return oidc.PrivateKeyJwt({ key: imported, kid: id }, options)(...request);
  };
}
