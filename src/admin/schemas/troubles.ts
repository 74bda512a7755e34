import { z } from 'zod';
import { routeSchema } from './route-schema.ts';

const trouble = z.object({
  kind: z.enum([
    'store_unavailable',
    'store_full',
    'config_rejected',
    'server_left_out',
    'server_failing',
    'restart_needed',
    'pins_pending',
    'store_at_risk',
  ]),
  severity: z.enum(['error', 'warning']),
  message: z.string().describe('What is wrong, in one sentence or two.'),
  details: z.array(z.string()).optional().describe("Such as the config file's problems, one a line."),
  fix: z.string().optional(),
  server: z.string().optional(),
  replicas: z.array(z.string()).optional().describe('The replicas that have it, where they can differ.'),
});
export type Trouble = z.infer<typeof trouble>;

export const listTroubles = routeSchema({
  method: 'GET',
  path: '/troubles',
  roles: ['admin', 'auditor', 'owner'],
  tag: 'Gateway',
  summary: 'List what needs attention. It waits for no server, so it can be polled',
  response: z.object({ troubles: z.array(trouble) }),
  statuses: { 200: 'Errors first. An owner gets only those of their servers.' },
});
