import type { AuthConfig } from '../../config/schema/auth.ts';
import type { ClientEntry } from '../../config/schema/sign-in.ts';
import type { Outbound } from '../../net/outbound.ts';
import { digest } from '../../runtime/digest.ts';
import type { Log } from '../../telemetry/log.ts';
import { OAuthError } from '../oauth-error.ts';
import { type Client, destinationOf, isListed, redirectHostOf } from './client.ts';
import { isDocumentUrl, MetadataDocuments } from './metadata-documents.ts';
import { registeredClient } from './registration.ts';

/** Finds a client in the config, in its own id, or at the URL that is its id. */
export class ClientRegistry {
  private readonly configured: Map<string, Client>;
  private readonly documents: MetadataDocuments;

  constructor(
    private readonly settings: Pick<AuthConfig, 'clients' | 'allowClients'>,
    outbound: Outbound,
    log?: Pick<Log, 'warn'>,
  ) {
    this.configured = new Map(Object.entries(settings.clients).map(([id, entry]) => [id, configuredClient(id, entry)]));
    this.documents = new MetadataDocuments(
      (url) => outbound.guarded(isListed(url, settings.allowClients) ? [url] : []),
      log,
    );
  }

  /** Throws `invalid_client`. `allowClients` is applied on each use, so it holds for clients that registered earlier. */
  async find(id: string): Promise<Client> {
    const configured = this.configured.get(id);
    if (configured) return configured;
    const { allowClients } = this.settings;
    const unlimited = !allowClients || (isDocumentUrl(id) && isListed(id, allowClients));
    if (!unlimited && allowClients.redirectHosts.length === 0) throw notAllowed();

    const client = isDocumentUrl(id) ? await this.documents.find(id) : registeredClient(id);
    if (!client) throw new OAuthError('invalid_client', 'The client is not known here.', 401);
    if (unlimited) return client;
    const redirectUris = client.redirectUris.filter((uri) => this.allowsRedirect(uri));
    if (redirectUris.length === 0) throw notAllowed();
    return { ...client, redirectUris };
  }

  allowsRedirect(uri: string): boolean {
    return this.settings.allowClients?.redirectHosts.includes(redirectHostOf(uri)) ?? true;
  }

  /** Whether a browser may be sent to a client's redirect URI unasked (RFC 9700 §4.11.2). */
  trustsRedirect(id: string, uri: string): boolean {
    return this.configured.has(id) || Boolean(this.settings.allowClients) || destinationOf(uri) === 'loopback';
  }
}

function configuredClient(id: string, { name = id, secret, ...entry }: ClientEntry): Client {
  const secretHash = secret && digest(secret);
  return { ...entry, id, source: 'config', name, secretHash, public: !secret && !entry.jwks };
}

function notAllowed(): OAuthError {
  return new OAuthError('invalid_client', 'This gateway does not admit that client (auth.allowClients).', 401);
}
