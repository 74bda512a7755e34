import { z } from 'zod';
import { routeSchema } from './route-schema.ts';

const gatewayInfo = z.object({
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
    summary: z.string().describe('Empty for an owner.'),
    warnings: z.array(z.string()).describe('What about its set-up could lose state.'),
  }),
  replicas: z.array(z.object({ replica: z.string(), version: z.string() })).describe('The one that answers is first.'),
});

export const getGateway = routeSchema({
  method: 'GET',
  path: '/gateway',
  roles: ['admin', 'auditor', 'owner'],
  tag: 'Gateway',
  summary: "Read the gateway's version, endpoints, store and replicas",
  response: gatewayInfo,
  statuses: { 200: 'The gateway.' },
});
