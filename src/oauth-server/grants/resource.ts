import { endpointOf, resourceUrl } from '../../auth/resources.ts';
import { OAuthError } from '../oauth-error.ts';

/**
 * RFC 8707: the audience of a token, in its canonical spelling. With no `resources` it is all that was `granted`, and
 * what was granted for the whole gateway may be narrowed to one endpoint. Several spellings of one endpoint are one.
 */
export function audienceOf(publicUrl: string, resources: readonly string[], granted = publicUrl): string {
  if (resources.length === 0) return granted;
  const endpoints = new Set(resources.map((resource) => endpointOf(publicUrl, resource)));
  const [endpoint] = endpoints;
  if (endpoint === undefined || endpoints.size > 1) {
    throw new OAuthError(
      'invalid_target',
      `The resource must be one endpoint of this gateway, such as ${publicUrl}/mcp.`,
    );
  }
  const audience = resourceUrl(publicUrl, endpoint);
  if (granted === publicUrl || granted === audience) return audience;
  throw new OAuthError('invalid_target', `This grant is for ${granted} only.`);
}
