/** Why a token is refused, with what its bearer is told. Nothing here repeats the token or the config. */
const REASONS = {
  missing: 'This endpoint needs an access token. Sign in, and send it in the Authorization header as a Bearer token.',
  malformed: 'The Authorization header must be the word Bearer, a space and one access token.',
  invalid: 'The access token is not valid. Sign in again.',
  unknown_key: 'The key is not valid. It may have expired or been revoked. Ask an admin for a new one.',
  unknown_issuer: 'The access token is from an issuer that this gateway does not accept. Sign in again.',
  expired: 'The access token has expired. Refresh it, or sign in again.',
  not_yet_valid: "The access token is not valid yet. Check its issuer's clock.",
  incomplete: 'The access token does not name its subject or its expiry.',
  not_access_token: 'This is not a bearer access token. Send the access token, not an ID or refresh token.',
  wrong_audience: 'The access token was not issued for this endpoint. Sign in again, with its URL as the resource.',
  required_claim: 'This account is not one that the gateway accepts. Sign in with another.',
  groups_overage:
    "The token leaves out this account's groups, as it has too many. Ask an admin to send fewer, or roles.",
  revoked: 'This access has been revoked. Sign in again, or ask an admin.',
} as const;

export type Reason = keyof typeof REASONS;

/** Why a token was rejected. This is an expected result, so it is returned rather than thrown, and has no stack. */
export class TokenRejection {
  constructor(readonly reason: Reason) {}

  get message(): string {
    return REASONS[this.reason];
  }

  /** No accepted issuer made the token. Only these count against an address, since honest hosts send the other kinds. */
  get isUnrecognised(): boolean {
    return ['malformed', 'invalid', 'unknown_issuer', 'unknown_key'].includes(this.reason);
  }
}
