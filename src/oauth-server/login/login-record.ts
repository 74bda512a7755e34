import { z } from 'zod';
import type { Claims } from '../../auth/caller.ts';
import { identity } from './identity.ts';

const providerTokens = z.object({
  accessToken: z.string(),
  refreshToken: z.string().optional(),
  expiresAt: z.number().optional(),
  /** The claims of the latest ID token. */
  idClaims: z.record(z.string(), z.unknown()).optional(),
  /** Whether that ID token came with this access token. A provider need not send one on refresh. */
  idToken: z.enum(['current', 'old']).optional(),
  /** Why the reply that brought these tokens failed validation. */
  invalid: z.string().optional(),
});

/** A person's tokens at the provider. All of their grants share them. */
export const loginRecord = providerTokens.extend({
  /** As the provider last described them. */
  person: identity,
  /** The names of the claims that UserInfo has given for them. */
  userInfoClaims: z.array(z.string()).readonly().optional(),
  savedAt: z.number(),
});

export type ProviderTokens = z.output<typeof providerTokens>;
export type Login = z.output<typeof loginRecord>;

/** The claims that say who someone is, rather than what they may do. */
const IDENTIFYING = [
  'sub',
  'oid',
  'tid',
  'hd',
  'email',
  'email_verified',
  'xms_edov',
  'upn',
  'preferred_username',
  'name',
];

/** The claims that UserInfo is the source of. Where that is not on record, it is assumed to be all that grant anything. */
export function userInfoClaimsOf({ userInfoClaims, idClaims = {} }: Partial<Login>): readonly string[] {
  return userInfoClaims ?? Object.keys(idClaims).filter((name) => !IDENTIFYING.includes(name));
}

/**
 * A person's claims, from an ID token and a fresh answer of UserInfo. Providers leave out a claim that has become empty,
 * so an old ID token never fills in a claim that UserInfo used to give.
 */
export function currentClaims(login: Omit<Login, 'person' | 'savedAt'>, userInfo: Claims | undefined): Claims {
  const { idClaims = {}, idToken } = login;
  if (!userInfo) return idClaims;
  const superseded = idToken === 'current' ? [] : userInfoClaimsOf(login);
  const kept = Object.fromEntries(Object.entries(idClaims).filter(([name]) => !superseded.includes(name)));
  // That one address is verified says nothing about another.
  const otherAddress = userInfo.email !== undefined && userInfo.email !== idClaims.email;
  return { ...kept, ...(otherAddress && { email_verified: undefined, xms_edov: undefined }), ...userInfo };
}

/** Whether the ID token has expired without a successor, so that what it alone said can no longer be believed. */
export function hasExpiredIdToken({ idToken, idClaims }: ProviderTokens): boolean {
  return idToken !== 'current' && Number(idClaims?.exp) * 1000 <= Date.now();
}

export function identifyingClaims(claims: Claims): Claims {
  return Object.fromEntries(Object.entries(claims).filter(([name]) => IDENTIFYING.includes(name)));
}
