import type { Endpoint } from '../../gateway/routing/endpoints.ts';
import { Fault } from '../../protocol/errors.ts';
import { GATEWAY_INFO } from '../../protocol/versions.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import type { Replicas } from '../replicas.ts';
import { getGateway } from '../schemas/gateway.ts';

export function gatewayInfoRoutes({ config, gateway, state }: AdminParts, replicas: Replicas): Route[] {
  const { publicUrl } = config;
  const endpointNamed = (name: string) => {
    const { servers, singleServer, search } = gateway.endpoints.get(name) as Endpoint;
    const kind = name === '' ? 'all' : singleServer ? 'server' : 'group';
    return { name, kind, url: `${publicUrl}/mcp${name && `/${name}`}`, servers: [...servers.keys()], search } as const;
  };
  const describeStore = async () => {
    const description = await state.describe().catch((error: unknown) => Fault.from(error));
    const { problem } = state.store;
    if (!problem && !(description instanceof Fault)) return { reachable: true, ...description };
    const summary = `The store ${problem?.full ? 'is full' : 'is unavailable'}: ${problem?.reason ?? (description as Fault).message}`;
    return { reachable: false, summary, warnings: [] };
  };

  return [
    route(getGateway, async ({ actor }) => {
      const endpoints = ['', ...gateway.endpoints.names()]
        .map(endpointNamed)
        .map((endpoint) => ({ ...endpoint, servers: endpoint.servers.filter((name) => actor.sees(name)) }));
      const seesAll = actor.onlyServers === undefined;
      const store = seesAll ? await describeStore() : { reachable: state.store.reachable, summary: '', warnings: [] };
      return {
        version: GATEWAY_INFO.version,
        publicUrl,
        endpoints: endpoints.filter(({ servers }) => seesAll || servers.length > 0),
        store: { kind: config.redis ? ('redis' as const) : ('embedded' as const), ...store },
        replicas: replicas.all().map(({ replica, version }) => ({ replica, version })),
      };
    }),
  ];
}
