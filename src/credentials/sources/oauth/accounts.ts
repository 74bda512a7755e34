import type { OAuthEntry } from '../../../config/schema/credentials.ts';
import type { Caller } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { UpstreamContext } from '../../../upstream/upstream.ts';
import { Accounts, type Need } from '../../connect/accounts.ts';
import type { Connections } from '../../connect/connections.ts';
import { Declined, noCredential } from '../../faults.ts';
import type { Issuer } from '../../issuer/issuer.ts';
import type { TokenEndpoint, Tokens } from '../../issuer/token-endpoint.ts';
import { bearer, type Credential, lasting, RECHECK_MS } from '../../source.ts';
import type { Connection } from './records.ts';

/** GitHub has its own error code for `invalid_grant`. */
const GRANT_ENDED = ['invalid_grant', 'bad_refresh_token'];
const CLIENT_UNKNOWN = ['invalid_client', 'unauthorized_client'];

/** The accounts that people have connected at one server by OAuth. */
export class OAuthAccounts extends Accounts<Connection> {
  constructor(
    private readonly auth: OAuthEntry,
    private readonly issuer: Issuer,
    connections: Connections<Connection>,
    context: UpstreamContext,
  ) {
    super(issuer.binding, connections, context);
  }

  read(caller: string): Promise<Connection | undefined> {
    return this.connections.read(this.nameOf(caller));
  }

  add(caller: string, connection: Connection): Promise<void> {
    return this.connections.add(this.nameOf(caller), connection);
  }

  /** The tokens are gone from here whatever the issuer says, so its answer is only logged. */
  async disconnect(caller: string): Promise<void> {
    const connection = await this.connections.remove(this.nameOf(caller), 'The person disconnected.');
    if (!connection?.metadata.revocation_endpoint) return;
    const endpoint = await this.endpointOf(connection);
    await endpoint.revoke(connection.refreshToken ?? connection.accessToken).catch((err) => {
      this.context.telemetry.log.warn({ err, server: this.server }, 'An issuer did not revoke a token.');
    });
  }

  wording({ replaces, scopes }: Need): string {
    if (scopes) return `The server "${this.server}" needs more access to your account for this.`;
    return `Connect your account at "${this.server}"${replaces ? ' again' : ''}.`;
  }

  async obtain(caller: Caller, refused?: string): Promise<Credential> {
    const connection = await this.connections
      .fresh(this.nameOf(caller.key), (stored) => isStale(stored, refused), this.refresh)
      .catch((error) => Promise.reject(noCredential(this.server, error)));
    if (!connection) throw new Fault('not_connected', `You have not connected your account at "${this.server}".`);
    const { renewAt = Number.POSITIVE_INFINITY, expiresAt = Number.POSITIVE_INFINITY } = connection.lifetime ?? {};
    const lifetime = { renewAt: Math.min(renewAt, Date.now() + RECHECK_MS), expiresAt };
    return { ...bearer(connection.accessToken, lifetime), connection: connection.id };
  }

  endpointOf({ metadata, client }: Pick<Connection, 'metadata' | 'client'>): Promise<TokenEndpoint> {
    const { clientId, clientSecret: secret, clientAuthentication: authentication } = this.auth;
    return this.issuer.endpoint(metadata, clientId ? { id: clientId, secret, authentication } : client);
  }

  private readonly refresh = async (stale: Connection): Promise<Connection | string> => {
    const { refreshToken, resource, grantedScopes, scopes } = stale;
    if (!refreshToken) return 'Its token expired.';
    try {
      const endpoint = await this.endpointOf(stale);
      const tokens = await endpoint.refresh(refreshToken, resource, grantedScopes ?? scopes);
      return {
        ...stale,
        ...tokenFields(tokens),
        refreshToken: tokens.refreshToken ?? refreshToken,
        grantedScopes: tokens.scopes ?? grantedScopes,
      };
    } catch (error) {
      // A mistake in the configured secret can be fixed, and must not disconnect everyone.
      const final = this.auth.clientId ? GRANT_ENDED : [...GRANT_ENDED, ...CLIENT_UNKNOWN];
      if (error instanceof Declined && final.includes(error.code)) return `Its issuer answered ${error.code}.`;
      throw error;
    }
  };
}

/** The part of a connection that a token response fills in. */
export function tokenFields({ accessToken, refreshToken, lifetimeMs, scopes }: Tokens) {
  return {
    accessToken,
    refreshToken,
    grantedScopes: scopes,
    lifetime: lifetimeMs === undefined ? undefined : lasting(lifetimeMs),
  };
}

/** A token that cannot be refreshed is kept until it expires, because a server's 401 may be a passing fault. */
function isStale({ accessToken, refreshToken, lifetime }: Connection, refused: string | undefined): boolean {
  if (refreshToken && accessToken === refused) return true;
  return lifetime !== undefined && Date.now() >= (refreshToken ? lifetime.renewAt : lifetime.expiresAt);
}
