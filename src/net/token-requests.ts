/**
 * The `Authorization` header of `client_secret_basic` (RFC 6749 §2.3.1). openid-client also escapes "-", "_" and ".",
 * which the many issuers that decode nothing then refuse.
 */
export function basicAuthorization(id: string, secret: string): string {
  return `Basic ${btoa([id, secret].map(encodeURIComponent).join(':'))}`;
}

/** Whether a client's secret goes in the request's body: as configured, or else where the issuer's metadata offers it. */
export function sendsSecretInBody(configured: string | undefined, offered: unknown): boolean {
  return configured ? configured === 'post' : [offered].flat().includes('client_secret_post');
}

/** Whether an issuer's error code may mean that a refresh named the wrong scopes, or none. */
export function isAboutScope(code: string): boolean {
  return ['invalid_request', 'invalid_scope', 'invalid_resource'].includes(code);
}
