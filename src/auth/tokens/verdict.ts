import type { IssuerEntry } from '../../config/schema/auth.ts';
import type { Caller } from '../../protocol/call.ts';
import { type Claims, callerOf, groupsOverage, texts } from '../caller.ts';
import { EVERY_ENDPOINT, endpointOf } from '../resources.ts';
import { TokenRejection } from './token-rejection.ts';

/** An accepted token: its caller, the endpoints that it opens, and until when this result may be cached. */
export interface TokenAcceptance {
  readonly caller: Caller;
  readonly endpoints: readonly string[];
  readonly until: number;
}

export type TokenVerdict = TokenAcceptance | TokenRejection;

export type ClaimRequirements = Pick<IssuerEntry, 'issuer' | 'audience' | 'require' | 'trustEmail' | 'machine'>;

/** Claims that have been verified, by their signature or by introspection. */
export interface Attested {
  readonly token: string;
  readonly claims: Claims;
  /** What the token calls itself: a JWT's `typ` header, or introspection's `token_type`. */
  readonly type: unknown;
}

/** An issuer's clock may run ahead of ours. Expiry gets no such grace. */
const CLOCK_SKEW_MS = 60_000;
/** RFC 9068 §2.1, and the names that introspection uses. */
const ACCESS_TYPES = /^((application\/)?at\+jwt|bearer|access[_ ]?token|access)$/i;
const NEUTRAL_TYPES = /^(application\/)?(jwt|jose)$/i;
const SIGN_IN_CLAIMS = ['nonce', 'at_hash', 'c_hash', 's_hash', 'events'];
const ACCESS_CLAIMS = ['scope', 'scp', 'client_id', 'cid', 'appid', 'azpacr'];

/** Decides whether verified claims are those of a valid access token for this gateway. */
export function evaluateClaims(
  attested: Attested,
  requirements: ClaimRequirements,
  publicUrl: string,
  now = Date.now(),
): TokenVerdict {
  const { token, claims } = attested;
  if (typeof claims.exp !== 'number') return new TokenRejection('incomplete');
  const until = claims.exp * 1000;
  if (until <= now) return new TokenRejection('expired');
  if (!(Number(claims.nbf ?? 0) * 1000 <= now + CLOCK_SKEW_MS)) return new TokenRejection('not_yet_valid');

  const audiences = acceptedAudiences(claims, requirements, publicUrl);
  const caller = callerOf(requirements, claims, token, until);
  if (!isBearerAccessToken(attested, audiences, caller)) return new TokenRejection('not_access_token');
  if (audiences.length === 0) return new TokenRejection('wrong_audience');
  if (!caller) return new TokenRejection('incomplete');
  if (groupsOverage(claims)) return new TokenRejection('groups_overage');
  if (!meets(caller.claims, requirements.require)) return new TokenRejection('required_claim');
  return { caller, until, endpoints: audiences.map((audience) => endpointOf(publicUrl, audience) ?? EVERY_ENDPOINT) };
}

function acceptedAudiences(claims: Claims, { audience }: ClaimRequirements, publicUrl: string): string[] {
  if (!audience) return texts(claims.aud).filter((name) => endpointOf(publicUrl, name) !== undefined);
  // Cognito names only the client, unless the host asked for a resource.
  const named = claims.aud ?? (claims.token_use === 'access' ? claims.client_id : undefined);
  return texts(named).filter((name) => audience.includes(name));
}

/** Few issuers mark their access tokens as RFC 9068 asks, so the others' must be told from ID tokens by their claims. */
function isBearerAccessToken({ claims, type }: Attested, audiences: string[], caller: Caller | undefined): boolean {
  // RFC 7800: it is bound to a key, whose possession we do not check.
  if (claims.cnf !== undefined) return false;
  const marks = texts([type, claims.typ, claims.token_use]).filter((mark) => !NEUTRAL_TYPES.test(mark));
  if (marks.length > 0) return marks.every((mark) => ACCESS_TYPES.test(mark));
  if (SIGN_IN_CLAIMS.some((name) => name in claims)) return false;
  // No one signs in as a workload, so its token is not the ID token of a sign-in.
  if (caller?.machine) return true;
  // An ID token's audience is a client id. Where ours could be one too, something must show that access was granted.
  const mayBeClientId = audiences.some((audience) => !URL.canParse(audience));
  const askedByAnother = typeof claims.azp === 'string' && !audiences.includes(claims.azp);
  return !mayBeClientId || askedByAnother || ACCESS_CLAIMS.some((name) => name in claims);
}

function meets(claims: Claims, required: ClaimRequirements['require']): boolean {
  return Object.entries(required).every(([name, wanted]) => {
    const held = [claims[name]].flat();
    // YAML reads `123` as a number, where the claim is a string.
    return held.some(
      (value) => typeof value !== 'object' && value !== undefined && wanted.map(String).includes(`${value}`),
    );
  });
}
