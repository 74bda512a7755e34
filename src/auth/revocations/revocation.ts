import { z } from 'zod';
import type { Claims } from '../caller.ts';

const KINDS = ['subject', 'email', 'client', 'tokenId'] as const;

type Kind = (typeof KINDS)[number];

const text = z.string().min(1).max(2048);

/** The body of `POST /api/revocations`. */
export const revocationRequest = z
  .strictObject({
    subject: text.optional().describe('A caller, as audit records name it.'),
    email: text.optional().describe("A person's address, in any case."),
    client: text.optional().describe('An OAuth client id.'),
    tokenId: text.optional().describe("A token's `jti` (Entra: `uti`), or the `sid` of a grant or sign-in."),
    issuer: text.optional().describe('Narrows it to one issuer.'),
    reason: text.optional().describe('A note for other admins and the audit log.'),
    expiresAt: z.iso.datetime({ offset: true }).optional().describe('When it lapses. Default: when it is lifted.'),
  })
  .refine((request) => KINDS.filter((kind) => request[kind] !== undefined).length === 1, {
    error: `needs exactly one of ${KINDS.join(', ')}`,
  });

export type RevocationRequest = z.output<typeof revocationRequest>;

export interface Revocation extends RevocationRequest {
  id: string;
  createdAt: string;
}

/** A caller, or as much of one as a grant or a stored token knows. */
export interface TokenHolder {
  readonly issuer: string;
  readonly subject: string;
  readonly email?: string | undefined;
  readonly client?: string | undefined;
  readonly claims?: Claims | undefined;
}

/** What a revocation names, in the form that `namesOf` gives. */
export function nameOf(request: RevocationRequest): string {
  const kind = KINDS.find((candidate) => request[candidate] !== undefined) as Kind;
  return name(kind, request[kind] as string);
}

/** Every name under which a holder can be revoked. An address need not be vouched for to shut its bearer out. */
export function namesOf({ subject, email, client, claims = {} }: TokenHolder): string[] {
  const values: Record<Kind, unknown[]> = {
    subject: [subject, claims.sub],
    email: [email, claims.unverified_email, claims.upn, claims.preferred_username, subject],
    client: [client],
    tokenId: [claims.jti, claims.uti, claims.sid],
  };
  return KINDS.flatMap((kind) => values[kind].flatMap((value) => (typeof value === 'string' ? name(kind, value) : [])));
}

export function covers(revocation: RevocationRequest, holder: TokenHolder): boolean {
  const { issuer } = revocation;
  const sameIssuer = issuer === undefined || issuer === holder.issuer || issuer === holder.claims?.iss;
  return sameIssuer && namesOf(holder).includes(nameOf(revocation));
}

function name(kind: Kind, value: string): string {
  return `${kind} ${kind === 'email' ? value.toLowerCase() : value}`;
}
