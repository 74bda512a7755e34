const GRANT_ENDED = ['invalid_grant', 'bad_refresh_token'];
/** Providers use these both for a person whom they have shut out and for a client that they do not accept. */
const AMBIGUOUS = ['access_denied', 'unauthorized', 'interaction_required', 'admin_policy_enforced'];
const CODE_REFUSED = ['invalid_grant', 'invalid_code', 'bad_verification_code'];
const CLIENT_REFUSED = [
  'invalid_client',
  'unauthorized_client',
  'incorrect_client_credentials',
  'access_denied',
  'unauthorized',
];

/** A provider's refusal of a request. Its message holds the provider's own words, and none of its tokens. */
export class ProviderError extends Error {
  override readonly name = 'ProviderError';

  constructor(
    readonly status: number,
    readonly code: string | undefined,
    description: unknown,
  ) {
    const words = [`The provider answered ${status}`, code, description].filter((part) => typeof part === 'string');
    super(words.join(': ').slice(0, 1000));
  }

  /** Reads the provider's reply out of one of openid-client's errors. Any other error is returned as it is. */
  static async from(error: unknown): Promise<unknown> {
    const { response = (error as Error).cause, cause } = error as { response?: unknown; cause?: unknown };
    if (!(response instanceof Response) || response.ok) return error;
    // Where openid-client has read the body, it is the error's cause.
    const body = (response.bodyUsed ? cause : await response.json().catch(() => null)) as Record<
      string,
      unknown
    > | null;
    const code = typeof body?.error === 'string' ? body.error : undefined;
    return new ProviderError(response.status, code, body?.error_description);
  }

  /** Whether this answer to a refresh says that the person's sign-in is over. `maybe`: only if our client is accepted. */
  get endsSignIn(): 'yes' | 'no' | 'maybe' {
    const { status, code } = this;
    // Glewlwyd answers a revoked refresh token and a wrong secret alike, with a bare 400.
    if (code === undefined) return status === 400 ? 'maybe' : 'no';
    // Auth0 answers a wrong secret with 401 access_denied.
    if (![400, 401, 403].includes(status) || (status === 401 && code === 'access_denied')) return 'no';
    if (GRANT_ENDED.includes(code)) return status === 401 ? 'maybe' : 'yes';
    return AMBIGUOUS.includes(code) ? 'maybe' : 'no';
  }

  /** What this answer to an invalid authorization code says about the gateway's client. */
  get client(): 'accepted' | 'refused' | 'unknown' {
    const { status, code = '' } = this;
    if (CODE_REFUSED.includes(code)) return 'accepted';
    return status === 401 || CLIENT_REFUSED.includes(code) ? 'refused' : 'unknown';
  }
}

/** An error as text. openid-client attaches the provider's whole reply to its errors, and the log must not get tokens. */
export function withoutTokens(failure: unknown): string {
  const { message, cause } = failure as Error;
  return cause instanceof Error ? `${message}: ${cause.message}` : message;
}
