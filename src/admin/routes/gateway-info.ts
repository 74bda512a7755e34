import type { FastifyPluginAsync } from 'fastify';
import { z } from 'zod';
import type { Endpoint } from '../../gateway/routing/endpoints.ts';
import { Fault } from '../../protocol/errors.ts';
import { GATEWAY_INFO } from '../../protocol/versions.ts';
import { described } from '../api.ts';
import type { AdminParts } from '../parts.ts';
import type { Replicas } from '../replicas.ts';

const facts = z.object({
  version: z.string(),
  publicUrl: z.string(),
  endpoints: z.array(
    z.object({
      name: z.string().describe('What follows `/mcp/`. It is empty for `/mcp`.'),
      kind: z.enum(['all', 'server', 'group']),
      url: z.string(),
      servers: z.array(z.string()),
      search: z.boolean(),
    }),
  ),
  store: z.object({
    kind: z.enum(['redis', 'embedded']),
    reachable: z.boolean(),
    summary: z.string(),
    warnings: z.array(z.string()).describe('What about its set-up could lose state.'),
  }),
  replicas: z.array(z.object({ replica: z.string(), version: z.string() })).describe('The one that answers is first.'),
});

type Facts = z.infer<typeof facts>;

export function gatewayInfoRoutes({ config, gateway, state }: AdminParts, replicas: Replicas): FastifyPluginAsync {
  const { publicUrl } = config;
  const endpointNamed = (name: string): Facts['endpoints'][number] => {
    const { servers, singleServer, search } = gateway.endpoints.get(name) as Endpoint;
    const kind = name === '' ? 'all' : singleServer ? 'server' : 'group';
    return { name, kind, url: `${publicUrl}/mcp${name && `/${name}`}`, servers: [...servers.keys()], search };
  };
  const describeStore = () =>
    state.describe().then(
      (description) => ({ reachable: true, ...description }),
      (error: unknown) => ({ reachable: false, summary: Fault.from(error).message, warnings: [] }),
    );

  return async (app) => {
    app.get(
      '/gateway',
      described({
        tag: 'Gateway',
        summary: "Read the gateway's version, endpoints, store and replicas",
        responses: { 200: ['The facts.', facts] },
      }),
      async (): Promise<Facts> => ({
        version: GATEWAY_INFO.version,
        publicUrl,
        endpoints: ['', ...gateway.endpoints.names()].map(endpointNamed),
        store: { kind: config.redis ? 'redis' : 'embedded', ...(await describeStore()) },
        replicas: replicas.all().map(({ replica, version }) => ({ replica, version })),
      }),
    );
  };
}
