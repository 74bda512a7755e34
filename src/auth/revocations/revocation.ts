import { z } from 'zod';
import { type Claims, texts } from '../caller.ts';

const KINDS = ['subject', 'email', 'client', 'tokenId'] as const;

type Kind = (typeof KINDS)[number];

const text = z.string().trim().min(1).max(2048);

const ADDRESS = /^[^\s\p{C}\p{Pi}\p{Pf}@<>()[\]\\,;:"*]+@[\p{L}\p{N}]([\p{L}\p{N}.-]*[\p{L}\p{N}])?$/u;
/** Invisible characters, `Name <address>`, a list of addresses, quotes around it all, or a bare wildcard. */
const NOT_A_SUBJECT = /\p{C}|<.*@.*>|@[^\s,;]*[\s,;].*@|^["'\p{Pi}].*["'\p{Pf}]$|^\*$/u;
const ID = /^[^\s\p{C}]+$/u;
const WHOLE_TOKEN = /^eyJ[\w-]*\.|^[\w-]{22}~\d+~/;

/** The body of `POST /api/revocations`. A value that could match no one is refused, since it would revoke nothing. */
export const revocationRequest = z
  .strictObject({
    subject: text
      .refine((value) => !NOT_A_SUBJECT.test(value), 'must be one subject, exactly as audit records give it')
      .optional()
      .describe('A caller, as audit records name it.'),
    email: text
      .refine((value) => ADDRESS.test(value), 'must be one address and nothing else, such as user@example.com')
      .optional()
      .describe("A person's address, in any case."),
    client: text
      .refine((value) => ID.test(value), "must be one client's id, not its name")
      .optional()
      .describe('An OAuth client id.'),
    tokenId: text
      .refine((value) => ID.test(value) && !WHOLE_TOKEN.test(value), "must be one token's jti or sid, not the token")
      .optional()
      .describe("A token's `jti` (Entra: `uti`), or the `sid` of a grant or sign-in."),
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
  /** Their other addresses, which no one vouches for. They admit no one, but a revocation can name them. */
  readonly aliases?: readonly string[] | undefined;
  readonly client?: string | undefined;
  readonly claims?: Claims | undefined;
}

/** What a revocation names, in the form that `namesOf` gives. */
export function nameOf(request: RevocationRequest): string {
  const kind = KINDS.find((candidate) => request[candidate] !== undefined) as Kind;
  return name(kind, request[kind] as string);
}

/** Every name under which a holder can be revoked. An address need not be vouched for to shut its bearer out. */
export function namesOf({ subject, email, aliases = [], client, claims = {} }: TokenHolder): string[] {
  const addresses = [email, ...aliases, ...texts(claims.aliases), claims.unverified_email];
  const values: Record<Kind, unknown[]> = {
    subject: [subject, claims.sub, ...addresses],
    email: [...addresses, claims.upn, claims.preferred_username, subject],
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
