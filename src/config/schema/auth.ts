import { z } from 'zod';
import { ANY_TENANT, ENTRA_HOST, isShared } from './shared-issuers.ts';
import { signIn } from './sign-in.ts';
import { count, duration, httpUrl, oneOrMore, scope, travelsInClear } from './units.ts';

const introspection = z.strictObject({
  clientId: z.string().min(1).describe("The gateway's client at the issuer."),
  clientSecret: z.string().min(1).describe("That client's secret."),
  url: httpUrl.optional().describe('The introspection endpoint. Default: found by discovery.'),
  prefix: z.string().default('').describe('Only tokens that start with this are shown to the issuer.'),
  cacheFor: duration.prefault('1m').describe("How long the issuer's answer is believed."),
});

const issuer = z
  .strictObject({
    issuer: httpUrl
      .refine((url) => !(ENTRA_HOST.test(URL.parse(url)?.hostname ?? '') && ANY_TENANT.test(url)), {
        error: "must name one tenant by its id, as its tokens' iss does",
      })
      .describe('The `iss` of its tokens, byte for byte.'),
    jwksUri: httpUrl.optional().describe('Its key set. Default: found by discovery.'),
    audience: oneOrMore(z.string().min(1))
      .optional()
      .describe("The accepted values of `aud`. Default: the endpoint's URL, or `publicUrl` for all endpoints."),
    require: z
      .record(z.string(), oneOrMore(z.union([z.string(), z.number(), z.boolean()])))
      .default({})
      .describe('Claims that must have this value, or one in this list. Mandatory for issuers that strangers share.'),
    trustEmail: z
      .boolean()
      .default(false)
      .describe('Believes `email` when `email_verified` is absent. Only for an issuer where people cannot choose it.'),
    machine: z
      .boolean()
      .default(false)
      .describe('Its callers are workloads and not people, so they cannot confirm a call or connect an account.'),
    introspection: introspection.optional().describe('Asks the issuer about tokens that are not JWTs (RFC 7662).'),
  })
  .refine((entry) => Object.keys(entry.require).length > 0 || !isShared(entry.issuer), {
    path: ['require'],
    error: 'is needed, since anyone can get a token from this issuer. Name a claim that only your callers have',
  });

const issuers = z.array(issuer).superRefine((entries, context) => {
  entries.forEach((entry, index) => {
    const refuse = (message: string, ...path: string[]) =>
      context.addIssue({ code: 'custom', message, path: [index, ...path] });
    const earlier = entries.slice(0, index);
    if (earlier.some((other) => other.issuer === entry.issuer)) refuse('is listed twice', 'issuer');
    if (earlier.some((other) => overlap(other.introspection?.prefix, entry.introspection?.prefix))) {
      refuse("needs a distinct prefix for each issuer, or one would be shown another's tokens", 'introspection');
    }
  });
});

function overlap(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && (a.startsWith(b) || b.startsWith(a));
}

const failures = z.strictObject({
  max: count.default(60).describe('The bad tokens that one address may send in a window before they get 429.'),
  window: duration.prefault('1m').describe('The length of a window.'),
});

const settings = z.strictObject({
  issuers: issuers.default([]).describe('Issuers whose access tokens are accepted.'),
  scopes: z.array(scope).default([]).describe('What hosts are told to ask for at first.'),
  failures: failures.prefault({}).describe('The limit on failed authentication. Valid tokens are served regardless.'),
  ...signIn,
  allowPlainHttp: z
    .boolean()
    .default(false)
    .describe(
      'Accepts `http://` URLs beyond localhost here. Only for a network that encrypts by itself, such as a mesh.',
    ),
});

/** The specification's "Communication Security". */
export const auth = settings.superRefine(({ allowPlainHttp, issuers, enterprise, login }, context) => {
  const check = (url: string | undefined, ...path: (string | number)[]) => {
    if (allowPlainHttp || !travelsInClear(url)) return;
    const message =
      'must use https://, or whoever can alter the traffic can sign in as anyone. On a network that encrypts by itself, set auth.allowPlainHttp';
    context.addIssue({ code: 'custom', message, path });
  };
  check(login?.issuer, 'login', 'issuer');
  for (const [list, entries] of Object.entries({ issuers, enterprise })) {
    entries.forEach(({ issuer, jwksUri }, index) => {
      check(issuer, list, index, 'issuer');
      check(jwksUri, list, index, 'jwksUri');
    });
  }
  for (const [index, entry] of issuers.entries())
    check(entry.introspection?.url, 'issuers', index, 'introspection', 'url');
});

export type AuthConfig = z.output<typeof auth>;
export type IssuerEntry = z.output<typeof issuer>;
export type IntrospectionEntry = z.output<typeof introspection>;
