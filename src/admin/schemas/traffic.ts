import { z } from 'zod';
import { routeSchema } from './route-schema.ts';

export const POINTS = 60;

const figures = z.object({
  calls: z.int(),
  errors: z.int().describe('Calls that ended in a JSON-RPC or HTTP error.'),
  toolErrors: z.int().describe('Calls whose result has `isError`.'),
  meanMs: z.number().optional(),
  p95Ms: z.number().optional().describe('Estimated from histogram buckets, as Prometheus does.'),
});

export type Figures = z.infer<typeof figures>;

const series = z.object({ total: figures, points: z.array(figures).describe(`${POINTS} steps, oldest first.`) });
const traffic = z.object({
  from: z.iso.datetime(),
  stepMs: z.int(),
  all: series.describe('For an owner, the sum of their servers.'),
  servers: z.array(series.extend({ name: z.string() })).describe('Those that had calls.'),
});

export const getTraffic = routeSchema({
  method: 'GET',
  path: '/traffic',
  roles: ['admin', 'auditor', 'owner'],
  tag: 'Gateway',
  summary: 'Read recent calls, errors and latency, summed over all replicas',
  query: z.object({ window: z.enum(['5m', '15m', '1h']).default('15m').describe('How far back it goes.') }),
  response: traffic,
  statuses: { 200: 'The series.', 503: 'The store is unavailable.' },
});
