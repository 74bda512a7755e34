import { z } from 'zod';
import { KeySet } from '../../auth/issuers/key-set.ts';
import { signedClaims, unverifiedClaims } from '../../auth/tokens/signed-claims.ts';
import type { Admission } from '../login/admission.ts';
import { type Identity, identityOf } from '../login/identity.ts';
import { OAuthError } from '../oauth-error.ts';
import type { SignInParts } from '../parts.ts';

export const JWT_BEARER = 'urn:ietf:params:oauth:grant-type:jwt-bearer';
const TYPE = /^(application\/)?oauth-id-jag\+jwt$/i;
const CLOCK_SKEW_SECONDS = 30;

const oneText = z.union([z.string(), z.tuple([z.string()]).transform(([only]) => only)]);

const required = z.object({
  sub: z.string().min(1),
  aud: oneText,
  client_id: z.string(),
  jti: z.string(),
  iat: z.number(),
  exp: z.number(),
  nbf: z.number().default(0),
  resource: oneText.optional(),
  scope: z.string().optional(),
  // A grant that is bound to a key must not be honoured as a bearer's.
  cnf: z.never().optional(),
});

/**
 * Identity assertion grants (ID-JAG), of the enterprise-managed authorization extension. One may be presented again
 * until it expires: it stands in for a refresh token.
 */
export class Assertions {
  private readonly keySets = new Map<string, KeySet>();

  constructor(
    private readonly parts: SignInParts,
    private readonly admission: Admission,
  ) {}

  async verify(assertion: string, client: string): Promise<{ person: Identity } & z.output<typeof required>> {
    const { auth, publicUrl } = this.parts.config;
    const issuer = unverifiedClaims(assertion)?.iss;
    const entry = auth.enterprise.find((candidate) => candidate.issuer === issuer);
    if (!entry) throw refusal('is not from an issuer in auth.enterprise');
    const signed = await signedClaims(assertion, this.keysOf(entry).getKey);
    if (!signed) throw refusal('is not signed by its issuer');
    if (!TYPE.test(String(signed.type))) throw refusal('is not of type oauth-id-jag+jwt');

    const { data, error } = required.safeParse(signed.claims);
    if (error) throw refusal(`has a missing or unusable ${String(error.issues[0]?.path[0])} claim`);
    const now = Date.now() / 1000;
    if (now > data.exp + CLOCK_SKEW_SECONDS || now < data.nbf - CLOCK_SKEW_SECONDS) throw refusal('is not valid now');
    if (data.aud.replace(/\/$/, '') !== publicUrl) throw refusal(`must have the audience ${publicUrl}`);
    if (data.client_id !== client) throw refusal('is for another client');

    const login = auth.login?.issuer === entry.issuer ? auth.login : undefined;
    const identity = identityOf(signed.claims, { ...login, issuer: entry.issuer, trustEmail: true });
    return { ...data, person: this.admission.admit(identity, entry.allow ?? login?.allow) };
  }

  close(): void {
    for (const keys of this.keySets.values()) keys.close();
  }

  private keysOf(source: { issuer: string; jwksUri?: string | undefined }): KeySet {
    const { outbound, state, telemetry } = this.parts;
    const keys = this.keySets.get(source.issuer) ?? new KeySet(source, { outbound, state, log: telemetry.log });
    this.keySets.set(source.issuer, keys);
    return keys;
  }
}

function refusal(reason: string): OAuthError {
  return new OAuthError('invalid_grant', `The assertion ${reason}.`);
}
