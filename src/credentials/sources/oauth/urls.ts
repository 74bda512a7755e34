import { isLoopback } from '../../../net/addresses.ts';

export const CONNECTIONS_PATH = '/connections';

/**
 * The gateway's URLs for one server. Each server has a redirect URI of its own, so that one server's issuer cannot
 * collect a code from another's, even where that one sends no `iss` (RFC 9700 §4.4.2.2).
 */
export function addressesOf(publicUrl: string, server: string) {
  const page = `${publicUrl}${CONNECTIONS_PATH}/${server}`;
  return { page, callback: `${page}/callback`, document: `${page}/client.json`, disconnect: `${page}/disconnect` };
}

/** RFC 7591 §2. It is both the gateway's metadata document and its request to register. */
export function clientMetadata(publicUrl: string, server: string) {
  return {
    client_name: `Portico (${server})`,
    client_uri: publicUrl,
    redirect_uris: [addressesOf(publicUrl, server).callback],
    application_type: isLoopback(new URL(publicUrl).hostname) ? 'native' : 'web',
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: 'none',
  };
}
