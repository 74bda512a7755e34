export const PATHS = {
  metadata: '/.well-known/oauth-authorization-server',
  authorize: '/oauth/authorize',
  token: '/oauth/token',
  register: '/oauth/register',
  revoke: '/oauth/revoke',
  jwks: '/oauth/jwks',
  consent: '/oauth/consent',
  login: '/oauth/login',
  callback: '/oauth/callback',
} as const;

/** Where a host that has no metadata at hand looks, as revision 2025-03-26 tells it to. */
export const DEFAULT_PATHS = { authorize: '/authorize', token: '/token', register: '/register' } as const;

/** Where the pages and the API for a signed-in person are. */
export const ACCOUNT_PATHS = ['/account', '/connections', '/console', '/api'];

/** How long a person has to get from a host's request to the end of signing in. */
export const PENDING_MS = 10 * 60_000;
