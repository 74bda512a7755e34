import { type Adapter, type AdapterPayload, Provider } from 'oidc-provider';
import type { State } from '../../state/state.ts';
import type { Client } from '../clients/client.ts';
import type { ClientRegistry } from '../clients/client-registry.ts';
import { JWT_BEARER } from '../grants/assertions.ts';
import { OAuthError } from '../oauth-error.ts';

const nothing = async () => undefined;

/** For sessions, as every request is consented to afresh, and for grants and tokens, which `Grants` keeps. */
const FORGETFUL: Adapter = {
  upsert: nothing,
  find: nothing,
  findByUid: nothing,
  findByUserCode: nothing,
  consume: nothing,
  destroy: nothing,
  revokeByGrantId: nothing,
};

/** Where oidc-provider keeps each of its models. */
export function adapterFor(model: string, { vault, keys }: State, clients: ClientRegistry): Adapter {
  if (model === 'Client') return { ...FORGETFUL, find: async (id) => metadataOf(await clients.find(id)) };
  if (!['Interaction', 'AuthorizationCode', 'ReplayDetection'].includes(model)) return FORGETFUL;

  // An id is a secret, and keys are not encrypted.
  const keyOf = (id: string) => `oauth:${model}:${keys.digest(model, id)}`;
  return {
    ...FORGETFUL,
    async upsert(id, payload, seconds = 0) {
      const [key, value, ttlMs] = [keyOf(id), JSON.stringify(payload), Math.max(1, seconds) * 1000];
      if (model !== 'ReplayDetection') return vault.put(key, value, ttlMs);
      if (await vault.swap(key, undefined, value, ttlMs)) return;
      throw new OAuthError('invalid_client', 'The client assertion was used before.', 401);
    },
    find: (id) => vault.read<AdapterPayload>(keyOf(id)),
    destroy: (id) => vault.delete(keyOf(id)),
  };
}

function metadataOf(client: Client): AdapterPayload {
  const { id, redirectUris, secretHash, jwks, jwksUri } = client;
  const interactive = redirectUris.length > 0;
  return {
    client_id: id,
    client_secret: secretHash,
    jwks,
    jwks_uri: jwksUri,
    token_endpoint_auth_method: methodOf(client),
    // Whatever a client calls itself: only `native` ones get private schemes and a free port on loopback.
    application_type: redirectUris.every((uri) => uri.startsWith('https:')) ? 'web' : 'native',
    redirect_uris: [...redirectUris],
    response_types: interactive ? ['code'] : [],
    grant_types: [
      JWT_BEARER,
      ...(interactive ? ['authorization_code', 'refresh_token'] : []),
      ...(client.machine ? ['client_credentials'] : []),
    ],
  };
}

/** A client that offers both `none` and `private_key_jwt` is held to the one that it uses in this request. */
function methodOf(client: Client) {
  if (client.secretHash) return 'client_secret_basic';
  const signs = Provider.ctx?.oidc.params?.client_assertion !== undefined && (client.jwks || client.jwksUri);
  return client.public && !signs ? 'none' : 'private_key_jwt';
}
