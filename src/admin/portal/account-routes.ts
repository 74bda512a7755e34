import { PerUser } from '../../credentials/connect/per-user.ts';
import { addressesOf } from '../../credentials/sources/oauth/urls.ts';
import type { Server } from '../../upstream/server.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { disconnectOwnAccount, listOwnAccounts, listOwnHosts, signOutOwnHost } from '../schemas/portal.ts';
import type { PortalCallers } from './portal-callers.ts';

/** A person's accounts at servers, and the hosts that they have signed in with. */
export function accountRoutes({ config, registry, gateway, signIn }: AdminParts, callers: PortalCallers): Route[] {
  return [
    route(listOwnAccounts, async (request) => {
      const caller = await callers.caller(request);
      const usable = new Set(gateway.pipeline.checkEndpoint(caller, '').servers);
      const accountAt = async (server: Server) => {
        const { name, upstream } = server;
        if (!(upstream instanceof PerUser)) return [];
        const connection = await upstream.accounts.read(caller.key);
        if (!connection && !usable.has(server)) return [];
        return {
          server: name,
          kind: upstream.connector ? ('account' as const) : ('keys' as const),
          connectedAt: connection && new Date(connection.connectedAt).toISOString(),
          scopes: connection?.grantedScopes ?? connection?.scopes ?? [],
          url: addressesOf(config.publicUrl, name).page,
        };
      };
      return { accounts: (await Promise.all(registry.servers().map(accountAt))).flat() };
    }),

    // The answer is the same for every name, so it reveals none.
    route(disconnectOwnAccount, async (request) => {
      const { key } = await callers.caller(request);
      const upstream = registry.get(request.params.server)?.upstream;
      if (upstream instanceof PerUser) await upstream.accounts.disconnect(key);
    }),

    route(listOwnHosts, async (request) => {
      const hosts = await signIn.hostsOf(await callers.person(request));
      return { hosts: hosts.map((host) => ({ ...host, lastUsedAt: new Date(host.lastUsedAt).toISOString() })) };
    }),

    route(signOutOwnHost, async (request) => {
      const existed = await signIn.signOutHost(await callers.person(request), request.params.id);
      if (!existed) throw new ApiError(404, 'That host is not signed in.');
    }),
  ];
}
