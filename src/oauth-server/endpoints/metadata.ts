import { signsPeopleIn } from '../../auth/metadata.ts';
import type { Config } from '../../config/schema/config.ts';
import { JWT_BEARER } from '../grants/assertions.ts';
import { PATHS } from '../paths.ts';
import { scopesIn } from '../scopes.ts';

const CLIENT_AUTH_METHODS = ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'] as const;
const CLIENT_AUTH_ALGORITHMS = ['RS256', 'PS256', 'ES256', 'EdDSA'] as const;

/** RFC 8414 §2. */
export function serverMetadata(config: Pick<Config, 'auth' | 'publicUrl'>) {
  const { auth, publicUrl } = config;
  const browser = signsPeopleIn(config);
  const registers = browser && auth.allowClients?.redirectHosts.length !== 0;
  const enterprise = auth.enterprise.length > 0;
  return {
    issuer: publicUrl,
    authorization_endpoint: publicUrl + PATHS.authorize,
    token_endpoint: publicUrl + PATHS.token,
    revocation_endpoint: publicUrl + PATHS.revoke,
    registration_endpoint: registers ? publicUrl + PATHS.register : undefined,
    jwks_uri: publicUrl + PATHS.jwks,
    scopes_supported: [...scopesIn([], auth.scopes), 'offline_access'],
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: [
      ...(browser ? ['authorization_code', 'refresh_token'] : []),
      'client_credentials',
      ...(enterprise ? [JWT_BEARER] : []),
    ],
    authorization_grant_profiles_supported: enterprise ? ['urn:ietf:params:oauth:grant-profile:id-jag'] : undefined,
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: CLIENT_AUTH_METHODS,
    token_endpoint_auth_signing_alg_values_supported: CLIENT_AUTH_ALGORITHMS,
    revocation_endpoint_auth_methods_supported: CLIENT_AUTH_METHODS,
    revocation_endpoint_auth_signing_alg_values_supported: CLIENT_AUTH_ALGORITHMS,
    authorization_response_iss_parameter_supported: true,
    client_id_metadata_document_supported: auth.clientMetadataDocuments,
  };
}
