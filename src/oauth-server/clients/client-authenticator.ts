import { unescape as percentDecode } from 'node:querystring';
import type { JWTVerifyGetKey } from 'jose';
import { createLocalJWKSet } from 'jose/jwks/local';
import { createRemoteJWKSet, customFetch } from 'jose/jwks/remote';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { texts } from '../../auth/caller.ts';
import { signedClaims, unverifiedClaims } from '../../auth/tokens/signed-claims.ts';
import { unavailable } from '../../protocol/errors.ts';
import { hasDigest } from '../../runtime/digest.ts';
import type { Parameters } from '../endpoints/parameters.ts';
import { OAuthError } from '../oauth-error.ts';
import type { SignInParts } from '../parts.ts';
import { DEFAULT_PATHS, PATHS } from '../paths.ts';
import type { Client } from './client.ts';
import type { ClientRegistry } from './client-registry.ts';

const ASSERTION_TYPE = 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer';
const CLOCK_SKEW_MS = 30_000;
/** Each assertion is remembered until it expires. */
const MAX_ASSERTION_MS = 86_400_000;

/** RFC 7523 §3. */
const assertionClaims = z.object({
  iss: z.string(),
  sub: z.string(),
  aud: z.unknown().transform(texts),
  jti: z.string(),
  exp: z.number(),
  nbf: z.number().default(0),
});

/** Authenticates the client of a token or revocation request: by its secret, by a signed assertion, or not at all. */
export class ClientAuthenticator {
  private readonly remoteKeys: LRUCache<string, JWTVerifyGetKey>;
  private readonly audiences: string[];

  constructor(
    private readonly clients: ClientRegistry,
    private readonly parts: SignInParts,
  ) {
    const paths = ['', PATHS.token, PATHS.revoke, DEFAULT_PATHS.token];
    this.audiences = paths.map((path) => parts.config.publicUrl + path);
    this.remoteKeys = new LRUCache({ max: 500, memoMethod: (url) => this.keysAt(url) });
  }

  /** Throws `invalid_client`. A client that offers both `none` and `private_key_jwt` is held to the one that it uses. */
  async authenticate(parameters: Parameters, authorization: string | undefined): Promise<Client> {
    const basic = basicCredentials(authorization);
    const assertion = parameters.optional('client_assertion');
    const ids = new Set(
      texts([basic?.id, parameters.optional('client_id'), assertion && unverifiedClaims(assertion)?.sub]),
    );
    const [id, anotherId] = ids;
    if (id === undefined || anotherId !== undefined) throw refusal('The request must name one client.');
    const client = await this.clients.find(id);

    const secret = parameters.optional('client_secret');
    const spellings = secret ? [secret] : (basic?.secrets ?? []);
    const isRight = (spelling: string) => client.secretHash !== undefined && hasDigest(spelling, client.secretHash);
    if (spellings.length > 0 && !spellings.some(isRight)) throw refusal('The client secret is wrong.');
    if (assertion) await this.verify(assertion, parameters.required('client_assertion_type'), client);
    else if (spellings.length === 0 && !client.public) throw refusal('The client must authenticate.');
    return client;
  }

  private async verify(assertion: string, type: string, { id, jwks, jwksUri }: Client): Promise<void> {
    const getKey = jwks ? createLocalJWKSet(jwks) : jwksUri && this.remoteKeys.memo(jwksUri);
    const signed = getKey && type === ASSERTION_TYPE ? await signedClaims(assertion, getKey) : undefined;
    if (!signed) throw refusal("The client assertion is not a JWT signed with one of the client's keys.");
    const { data } = assertionClaims.safeParse(signed.claims);
    if (data?.iss !== id || data.sub !== id || !data.aud.some((audience) => this.audiences.includes(audience))) {
      throw refusal(
        `The client assertion needs jti, exp, the client's id as iss and sub, and ${this.audiences[0]} as aud.`,
      );
    }
    const leftMs = Math.ceil(data.exp * 1000 + CLOCK_SKEW_MS - Date.now());
    if (leftMs <= 0 || leftMs > MAX_ASSERTION_MS || data.nbf * 1000 > Date.now() + CLOCK_SKEW_MS) {
      throw refusal('The client assertion must be valid now, and expire within a day.');
    }
    const { store, keys } = this.parts.state;
    const key = `client-assertion:${keys.digest('client-assertion', JSON.stringify([id, data.jti]))}`;
    if (!(await store.swap(key, undefined, 'used', leftMs))) throw refusal('The client assertion was used before.');
  }

  /** An outage must not read as `invalid_client`, on which a host throws its tokens away. */
  private keysAt(url: string): JWTVerifyGetKey {
    const fetch = async (...request: [string, RequestInit]) => {
      const response = await this.parts.outbound
        .guarded()(...request)
        .catch((error: Error) => error);
      if (response instanceof Response && response.ok) return response;
      const cause = response instanceof Response ? new Error(`${url} answered ${response.status}.`) : response;
      throw unavailable("The client's keys cannot be fetched just now.", cause, 5);
    };
    return createRemoteJWKSet(new URL(url), { [customFetch]: fetch });
  }
}

/** RFC 6749 §2.3.1 form-encodes both parts. Many clients encode nothing, so the secret is tried both ways. */
function basicCredentials(header: string | undefined) {
  const encoded = /^basic +(\S+)$/i.exec(header ?? '')?.[1];
  if (encoded === undefined) return undefined;
  const [id = '', ...rest] = Buffer.from(encoded, 'base64').toString().split(':');
  const secret = rest.join(':');
  return { id: percentDecode(id), secrets: secret ? [secret, percentDecode(secret.replaceAll('+', ' '))] : [] };
}

function refusal(description: string): OAuthError {
  return new OAuthError('invalid_client', description, 401);
}
