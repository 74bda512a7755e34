import { z } from 'zod';
import { ANY_TENANT, ENTRA_HOST, isShared } from './shared-issuers.ts';
import { count, duration, httpUrl, scope } from './units.ts';

const names = z.array(z.string().min(1));
const caseless = z.array(z.string().min(1).toLowerCase());
const scopes = z.array(scope);

/** A person matches when any one of these does. */
const people = {
  domains: caseless.optional().describe('Domains of addresses that the provider vouches for. For Google, `hd`.'),
  emails: caseless.optional().describe('Addresses that the provider vouches for.'),
  groups: names.optional().describe('Groups. For GitHub, `organization` or `organization/team`, in lower case.'),
  roles: names.optional().describe('Roles.'),
};

/** People who are given a role. */
export const who = z.strictObject(people).refine((lists) => Object.values(lists).some((list) => list?.length), {
  error: 'must name domains, emails, groups or roles',
});

const allow = z
  .strictObject({ ...people, everyone: z.boolean().optional().describe('Admits anyone whom the provider signs in.') })
  .refine(({ everyone, ...lists }) => everyone || Object.values(lists).some((list) => list?.length), {
    error: 'must name domains, emails, groups or roles, or say "everyone: true"',
  });

const PROVIDER_HOSTS = [
  ['entra', ENTRA_HOST],
  ['google', /^accounts\.google\.com$/],
  ['github', /^github\.com$/],
] as const;

const copiedClaim = z
  .string()
  .refine(
    (name) => !/^(iss|sub|aud|exp|nbf|iat|jti|sid|idp|cnf|scp|scope|client_id|aliases|_claim_names)$/.test(name),
    {
      error: 'is a claim that the gateway sets itself',
    },
  );

const login = z
  .strictObject({
    issuer: httpUrl.describe("The provider's issuer. For GitHub, `https://github.com`."),
    type: z
      .enum(['openid', 'entra', 'google', 'github'])
      .optional()
      .describe("The kind of provider. Default: known from the issuer's host, and otherwise `openid`."),
    clientId: z.string().min(1).describe("The gateway's client id at the provider."),
    clientSecret: z.string().min(1).optional().describe("The gateway's client secret at the provider."),
    clientAuthentication: z
      .enum(['basic', 'post'])
      .optional()
      .describe("How the secret is sent. Default: `post` if the provider's metadata offers it, otherwise `basic`."),
    trustEmail: z
      .boolean()
      .default(false)
      .describe('Believes `email` when `email_verified` is absent. Only for a provider where people cannot choose it.'),
    allow: allow.describe('Who may sign in. One match is enough.'),
    scopes: scopes.default([]).describe('Scopes to ask the provider for, beyond those that sign-in needs.'),
    parameters: z
      .record(z.string(), z.string())
      .default({})
      .describe('More parameters for the authorization request. An empty value removes a default, such as `prompt`.'),
    userinfo: z.boolean().optional().describe('Reads the UserInfo endpoint too. Default: yes, except for Entra ID.'),
    groupsClaim: z
      .string()
      .optional()
      .describe('Where groups are: a claim, or a path with dots. Default: `groups` or `cognito:groups`.'),
    rolesClaim: z.string().optional().describe('Where roles are. Default: `roles` or `realm_access.roles`.'),
    claims: z.array(copiedClaim).default([]).describe("More of the provider's claims to copy into access tokens."),
  })
  .transform((entry) => {
    const host = new URL(entry.issuer).hostname;
    const known = PROVIDER_HOSTS.find(([, pattern]) => pattern.test(host))?.[0];
    return { ...entry, type: entry.type ?? known ?? ('openid' as const) };
  })
  .refine(({ type, issuer }) => type !== 'entra' || !(ANY_TENANT.test(issuer) || isShared(issuer)), {
    path: ['issuer'],
    error: 'must name one tenant, as in https://login.microsoftonline.com/<tenant id>/v2.0',
  });

const redirectUri = z.url().regex(/^(?!http:\/\/(?!(localhost|127\.0\.0\.1|\[::1\])([:/]|$)))[^#]*$/, {
  error: 'must use https:// unless it is on localhost, and have no fragment',
});

const client = z
  .strictObject({
    name: z.string().optional().describe('The name on the consent page. Default: the client id.'),
    redirectUris: z.array(redirectUri).default([]).describe('Where people are sent back to after signing in.'),
    secret: z.string().min(16).optional().describe('The client secret, of 16 characters or more.'),
    jwks: z
      .object({ keys: z.array(z.record(z.string(), z.unknown())).describe('The public keys, as JWKs.') })
      .optional()
      .describe('The key set of a client that authenticates with `private_key_jwt`.'),
    machine: z.boolean().default(false).describe('Lets the client get tokens of its own, by client credentials.'),
    scopes: scopes.optional().describe('The most that the client is granted. Default for a machine: `auth.scopes`.'),
  })
  .refine(({ secret, jwks }) => !(secret && jwks), { error: 'takes "secret" or "jwks", not both' })
  .refine(({ machine, secret, jwks }) => !machine || secret || jwks, { error: 'a machine needs "secret" or "jwks"' });

const allowClients = z.strictObject({
  metadataUrls: z
    .array(
      z.string().regex(/^https:\/\/[^/*]+\/([^*]*|([^*]*\/)?\*)$/, { error: 'must be an https:// URL, or end in /*' }),
    )
    .default([])
    .describe('Metadata documents of clients to admit. `/*` at the end matches any path. They may be internal.'),
  redirectHosts: caseless
    .default([])
    .describe('Where other clients may send people back to: a host, `localhost`, or a scheme such as `cursor:`.'),
});

const grant = z.strictObject({
  scopes: scopes.min(1).describe('The scopes that this entry grants.'),
  ...people,
  clients: names.optional().describe('Only through these clients: ids from `auth.clients`, or metadata URLs.'),
});

const enterprise = z.strictObject({
  issuer: httpUrl.describe('The `iss` of its assertions, byte for byte.'),
  jwksUri: httpUrl.optional().describe('Its key set. Default: found by discovery.'),
  allow: allow.optional().describe('Whom it may assert. Default: `login.allow` for that issuer, otherwise everyone.'),
});

const lifetimes = z.strictObject({
  accessToken: duration.prefault('15m').describe('How long an access token lasts.'),
  grant: duration.prefault('30d').describe('How long a host stays signed in.'),
  refreshGrace: duration.prefault('30s').describe('How long a used refresh token still gets its successor.'),
  browser: duration.prefault('1h').describe("How long a browser stays signed in to the gateway's own pages."),
});

/** The keys of `auth` that configure the built-in authorization server. */
export const signIn = {
  login: login.optional().describe('The provider at which people sign in.'),
  clients: z
    .record(z.string().regex(/^[!-~]+$/), client)
    .default({})
    .describe('Clients that are known in advance, by client id.'),
  allowClients: allowClients.optional().describe('Limits the clients that are not in `clients`. Default: any.'),
  clientMetadataDocuments: z
    .boolean()
    .default(true)
    .describe(
      'Invites hosts to name themselves by a metadata URL. Set it to false where the gateway has no internet access.',
    ),
  grants: z
    .array(grant)
    .optional()
    .describe('Who may be granted which scopes. Default: a person is granted the scopes that they approve.'),
  enterprise: z.array(enterprise).default([]).describe('Providers whose identity assertions (ID-JAG) are accepted.'),
  lifetimes: lifetimes.prefault({}).describe('Lifetimes of what the built-in authorization server issues.'),
  signInLimit: count
    .default(600)
    .describe('Requests a minute from one address to `/oauth/...`. The other bounds on sign-in follow from it.'),
};

export type LoginEntry = z.output<typeof login>;
export type ClientEntry = z.output<typeof client>;
export type People = z.output<typeof allow>;
