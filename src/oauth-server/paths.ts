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

/** Where the pages and the API for a signed-in person are. */
export const ACCOUNT_PATHS = ['/account', '/connections', '/console', '/api'];

/** How long a person has to get from a host's request to the end of signing in. */
export const PENDING_MS = 10 * 60_000;
