import { z } from 'zod';
import { duration, scope } from '../../config/schema/units.ts';
import { routeSchema } from './route-schema.ts';

const tag = 'Keys';
const MAX_TTL_MS = 3650 * 86_400_000;

const key = z.object({
  id: z.string(),
  name: z.string(),
  groups: z.array(z.string()),
  scopes: z.array(z.string()),
  endpoint: z
    .string()
    .optional()
    .describe('What follows `/mcp/`. It is empty for `/mcp`, and absent for all endpoints.'),
  createdBy: z.string().optional().describe('Absent when it was made with the admin token.'),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
});

export const listKeys = routeSchema({
  method: 'GET',
  path: '/keys',
  roles: ['admin', 'auditor'],
  tag,
  summary: 'List the keys in force',
  response: z.object({
    keys: z.array(key.extend({ lastUsedAt: z.iso.datetime().optional().describe('To within a minute.') })),
  }),
  statuses: { 200: 'The keys, oldest first.' },
});

export const createKey = routeSchema({
  method: 'POST',
  path: '/keys',
  roles: ['admin'],
  tag,
  summary: 'Make a bearer key for a job, or for a host without OAuth',
  body: z.strictObject({
    name: z
      .string()
      .trim()
      .min(1)
      .max(100)
      .regex(/^\P{C}*$/u, { error: 'must have no line break or invisible character' })
      .describe('What it is for. Its caller is `key:<name>`.'),
    groups: z.array(z.string().min(1).max(256)).max(100).default([]).describe('What rules see in `claims.groups`.'),
    scopes: z.array(scope).max(100).default([]).describe('The scopes that it carries.'),
    endpoint: z
      .string()
      .optional()
      .describe("The only endpoint that it opens: a server's or group's name, a path or a URL. Default: all."),
    ttl: duration
      .refine((ms) => ms <= MAX_TTL_MS, { error: 'must be at most 3650d' })
      .prefault('90d')
      .describe('How long it lasts.'),
  }),
  response: key.extend({ key: z.string().describe('The bearer token. It is not shown again.') }),
  statuses: { 201: 'It works at once, on every replica.', 400: 'The body is invalid, or there is no such endpoint.' },
});

export const revokeKey = routeSchema({
  method: 'DELETE',
  path: '/keys/:id',
  roles: ['admin'],
  tag,
  summary: 'Revoke a key, and end its open calls and streams',
  params: z.object({ id: z.string().describe("The key's id.") }),
  statuses: { 204: 'It is refused here, and on every replica within a second.', 404: 'There is no such key.' },
});
