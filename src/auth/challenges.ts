import { Fault } from '../protocol/errors.ts';
import { metadataUrl } from './resources.ts';
import type { TokenRejection } from './tokens/token-rejection.ts';

/** The `WWW-Authenticate` values of RFC 6750 §3, which point hosts to the metadata (RFC 9728 §5.1). */
export class Challenges {
  constructor(
    private readonly publicUrl: string,
    private readonly initialScopes: readonly string[],
  ) {}

  insufficientScope(endpoint: string, scopes: readonly string[]): string {
    return this.bearer(endpoint, scopes, 'insufficient_scope');
  }

  fault({ reason, message }: TokenRejection, endpoint: string): Fault {
    // Signing in again would bring the same token, so this one is no challenge.
    if (reason === 'groups_overage') return new Fault('forbidden', message);
    const malformed = reason === 'malformed';
    // RFC 6750 §3.1: a request with no credentials gets no error code.
    const challenge =
      reason === 'missing'
        ? this.bearer(endpoint, this.initialScopes)
        : this.bearer(endpoint, this.initialScopes, malformed ? 'invalid_request' : 'invalid_token', message);
    const headers = { 'www-authenticate': challenge };
    return new Fault(malformed ? 'invalid_request' : 'unauthenticated', message, { headers });
  }

  private bearer(endpoint: string, scopes: readonly string[], error?: string, description?: string): string {
    const parameters = Object.entries({
      error,
      resource_metadata: metadataUrl(this.publicUrl, endpoint),
      scope: resourceScopes(scopes).join(' '),
      error_description: description,
    });
    const quoted = parameters.flatMap(([name, value]) => (value ? `${name}="${value.replace(/["\\]/g, '\\$&')}"` : []));
    return `Bearer ${quoted.join(', ')}`;
  }
}

/** The specification's "Refresh Tokens": `offline_access` is not a resource's to ask for. */
export function resourceScopes(scopes: readonly string[]): string[] {
  return scopes.filter((scope) => scope !== 'offline_access');
}
