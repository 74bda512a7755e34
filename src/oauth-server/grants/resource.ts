import { endpointOf, resourceUrl } from '../../auth/resources.ts';
import { OAuthError } from '../oauth-error.ts';

/**
 * RFC 8707: the audience of a token, in its canonical spelling. With no `resource` it is all that was `granted`, and
 * what was granted for the whole gateway may be narrowed to one endpoint.
 */
export function audienceOf(publicUrl: string, resource: unknown, granted = publicUrl): string {
  if (resource === undefined) return granted;
  const endpoint = typeof resource === 'string' ? endpointOf(publicUrl, resource) : undefined;
  if (endpoint === undefined) {
    throw new OAuthError(
      'invalid_target',
      `The resource must be one endpoint of this gateway, such as ${publicUrl}/mcp.`,
    );
  }
  const audience = resourceUrl(publicUrl, endpoint);
  if (granted === publicUrl || granted === audience) return audience;
  throw new OAuthError('invalid_target', `This grant is for ${granted} only.`);
}
