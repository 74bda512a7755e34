import { createPrivateKey } from 'node:crypto';
import { z } from 'zod';
import { duration, httpUrl, scope, travelsInClear } from './units.ts';

const text = z.string().min(1);

function isSigningKey(pem: string): boolean {
  try {
    const { asymmetricKeyType, asymmetricKeyDetails } = createPrivateKey(pem);
    return asymmetricKeyType === 'rsa' || asymmetricKeyDetails?.namedCurve === 'prime256v1';
  } catch {
    return false;
  }
}

const hasOneProof = (entry: { clientSecret?: string | undefined; privateKey?: string | undefined }) =>
  (entry.clientSecret === undefined) !== (entry.privateKey === undefined);
const ONE_PROOF = { error: 'needs either "clientSecret" or "privateKey"' };

const client = {
  clientId: text.describe("The gateway's client id at the issuer."),
  clientSecret: text.optional().describe("That client's secret."),
  clientAuthentication: z
    .enum(['basic', 'post'])
    .optional()
    .describe("How the secret is sent. Default: `post` if the issuer's metadata offers it, otherwise `basic`."),
  issuer: httpUrl.optional().describe('The authorization server. It may be internal.'),
  scopes: z.array(scope).optional().describe('The scopes to ask for.'),
  resource: z
    .union([text, z.literal(false)])
    .optional()
    .describe("The `resource` parameter, or `false` to send none. Default: the server's URL."),
  parameters: z.record(z.string(), z.string()).default({}).describe('More parameters that the issuer wants.'),
  allowPrivate: z
    .boolean()
    .default(false)
    .describe('Lets URLs that were learned by discovery lead to private addresses, and an issuer use plain HTTP.'),
};

const grant = {
  ...client,
  privateKey: text
    .refine(isSigningKey, { error: 'must be the PEM text of an RSA or P-256 private key' })
    .optional()
    .describe('A key that signs `private_key_jwt` assertions, in place of `clientSecret`.'),
  keyId: text.optional().describe("That key's `kid`."),
  tokenUrl: httpUrl.optional().describe('The token endpoint, for an issuer that publishes no metadata.'),
  audience: text.optional().describe('The `audience` parameter. With it, `resource` is sent only if it is set.'),
};

const identity = z.strictObject({
  type: z.literal('identity').describe('A short-lived JWT, signed by the gateway, that names the caller.'),
  audience: text.optional().describe("The token's `aud`. Default: the server's URL."),
  claims: z.array(text).default(['name', 'groups', 'roles']).describe("The caller's claims to copy into the token."),
  header: z
    .string()
    .regex(/^(authorization|x-[a-z0-9-]+)$/i, { error: 'must be "authorization", or a name that starts with "x-"' })
    .default('authorization')
    .describe('The header that carries it. Any but `authorization` holds the bare token.'),
  ttl: duration.prefault('5m').describe('How long each token is valid.'),
});

const clientCredentials = z
  .strictObject({
    type: z.literal('clientCredentials').describe("One token of the gateway's own, for all callers."),
    ...grant,
  })
  .refine(hasOneProof, ONE_PROOF);

const tokenExchange = z
  .strictObject({
    type: z.literal('tokenExchange').describe("The caller's token is exchanged for one that is meant for the server."),
    ...grant,
    onBehalfOf: z.boolean().default(false).describe("Uses Entra's on-behalf-of form in place of RFC 8693."),
  })
  .refine(hasOneProof, ONE_PROOF)
  .refine(({ issuer, tokenUrl }) => issuer !== undefined || tokenUrl !== undefined, {
    error: 'needs "issuer" or "tokenUrl", since a server must not choose where callers\' tokens go',
  })
  .refine(({ onBehalfOf, scopes }) => !onBehalfOf || scopes?.length, {
    error: 'needs "scopes" with "onBehalfOf", such as api://crm/.default',
  });

const oauth = z
  .strictObject({
    type: z.literal('oauth').describe('Each person connects their own account.'),
    ...client,
    clientId: client.clientId.optional().describe('A client that was registered at the issuer beforehand.'),
    assumePkce: z
      .boolean()
      .default(false)
      .describe(
        'For an issuer that enforces PKCE with S256 and does not say so in its metadata, such as Entra ID or Cognito.',
      ),
    clientMetadataUrl: httpUrl.optional().describe("A client metadata document to use in place of the gateway's."),
  })
  .refine(({ clientId, clientSecret }) => clientId !== undefined || clientSecret === undefined, {
    error: 'needs the "clientId" that the "clientSecret" belongs to',
  });

export const credentials = z
  .discriminatedUnion('type', [identity, clientCredentials, tokenExchange, oauth])
  .refine(
    (entry) =>
      entry.type === 'identity' ||
      entry.allowPrivate ||
      ![entry.issuer, 'tokenUrl' in entry ? entry.tokenUrl : undefined].some(travelsInClear),
    {
      error:
        'would send secrets to its issuer over plain HTTP. Use https://, or set "allowPrivate" on a network that you trust',
    },
  );

export type CredentialsEntry = z.output<typeof credentials>;
export type IdentityEntry = z.output<typeof identity>;
export type ClientCredentialsEntry = z.output<typeof clientCredentials>;
export type TokenExchangeEntry = z.output<typeof tokenExchange>;
export type OAuthEntry = z.output<typeof oauth>;
