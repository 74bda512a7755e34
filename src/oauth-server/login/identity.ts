import { z } from 'zod';
import { type Claims, callerOf, groupsOverage, texts } from '../../auth/caller.ts';
import type { LoginEntry, People } from '../../config/schema/sign-in.ts';

/** A person, as their provider describes them. */
export const identity = z.object({
  issuer: z.string(),
  subject: z.string(),
  /** Only an address that the provider vouches for. */
  email: z.string().optional(),
  /** Any other address that the provider gave, so that a revocation can name it. */
  aliases: z.array(z.string()).optional(),
  domain: z.string().optional(),
  /** What their access tokens carry besides: `name`, `groups`, `roles` and the operator's choice. */
  claims: z.record(z.string(), z.unknown()),
});

export type Identity = z.output<typeof identity>;

/** A person may not sign in. The message says why, to them. */
export class NotAdmitted extends Error {
  constructor(
    message: string,
    readonly identity?: Identity,
  ) {
    super(message);
  }
}

type Dialect = Pick<LoginEntry, 'issuer'> & Partial<LoginEntry>;

export function identityOf(given: Claims, dialect: Dialect): Identity {
  const { issuer, type, groupsClaim, rolesClaim, claims: chosen = [], trustEmail = false } = dialect;
  // A personal Google account can be opened under any address, and keeps it after its owner has left the company.
  const borrowed = type === 'google' && !given.hd && !String(given.email).endsWith('@gmail.com');
  const caller = callerOf({ issuer, trustEmail }, borrowed ? { ...given, email_verified: false } : given, '', 0);
  if (!caller) throw new NotAdmitted('The provider did not say who you are. Ask your administrator to check it.');

  const { subject, email, claims } = caller;
  const addresses = texts([given.email, given.upn, given.preferred_username]).map((name) => name.toLowerCase());
  const aliases = [...new Set(addresses)].filter((name) => name.includes('@') && name !== email);
  const person = {
    issuer,
    subject,
    email,
    aliases: aliases.length > 0 ? aliases : undefined,
    domain: (type === 'google' ? texts(given.hd)[0] : email?.split('@').at(-1))?.toLowerCase(),
    claims: {
      ...Object.fromEntries(chosen.map((name) => [name, claimAt(claims, name)])),
      name: texts(claims.name)[0],
      groups: texts(claimAt(claims, groupsClaim ?? 'groups')),
      roles: texts(claimAt(claims, rolesClaim ?? 'roles')),
    },
  };
  if (!groupsOverage(given)) return person;
  throw new NotAdmitted(
    'You are in more groups than your provider will list, so your access cannot be decided. Ask your administrator ' +
      'to send only the groups that are assigned to this application, or to use app roles.',
    person,
  );
}

export function isAmong(people: People, { email, domain, claims }: Identity): boolean {
  const any = (wanted: string[] = [], held: unknown) => texts(held).some((value) => wanted.includes(value));
  return (
    people.everyone ||
    any(people.emails, email) ||
    any(people.domains, domain) ||
    any(people.groups, claims.groups) ||
    // Keycloak writes groups as paths, such as `/staff`.
    any(
      people.groups?.map((group) => `/${group}`),
      claims.groups,
    ) ||
    any(people.roles, claims.roles)
  );
}

/** Auth0's claims are URLs, so a whole name goes before a path. */
function claimAt(claims: Claims, name: string): unknown {
  return claims[name] ?? name.split('.').reduce<unknown>((value, key) => (value as Claims | undefined)?.[key], claims);
}
