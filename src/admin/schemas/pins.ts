import { z } from 'zod';
import { routeSchema } from './route-schema.ts';
import { NO_SERVER, serverParams } from './servers.ts';

const tag = 'Pins';

const pin = z.object({
  kind: z
    .enum(['tool', 'prompt', 'resource', 'skill', 'event', 'server'])
    .describe("`server` is for the server's own `instructions`."),
  name: z.string(),
  fingerprint: z.string(),
});
const version = pin.extend({ definition: z.string().describe('As JSON text, with invisible characters escaped.') });
const change = pin.extend({
  change: z.enum(['added', 'changed', 'removed']),
  diff: z
    .array(z.object({ path: z.string(), before: z.string().optional(), after: z.string().optional() }))
    .describe('Each value that differs, as JSON text, at its JSON Pointer.'),
});
const review = z.object({
  pinned: z.boolean().describe('Whether approval is enforced. Changes are reported either way.'),
  problem: z.string().optional().describe('Why the server could not be asked. The rest is what was seen earlier.'),
  approved: z.array(version),
  pending: z.array(change.extend(version.shape)).describe('On offer and not approved.'),
  removed: z.array(change).describe('Approved and no longer on offer.'),
  changes: z.array(change.extend({ at: z.iso.datetime() })).describe('The latest changes, newest first.'),
});

export const reviewServer = routeSchema({
  method: 'GET',
  path: '/servers/:server/review',
  roles: ['admin', 'auditor', 'owner'],
  tag,
  summary: 'Ask a server what it offers, and compare that with what is approved',
  params: serverParams,
  response: review,
  statuses: { 200: 'The review.', 404: NO_SERVER },
});

export const approveServer = routeSchema({
  method: 'POST',
  path: '/servers/:server/approve',
  roles: ['admin', 'owner'],
  tag,
  summary: 'Pin what a server offers now',
  params: serverParams,
  body: z.strictObject({
    fingerprints: z.array(z.string()).optional().describe('From a review. Default: all that the server offers now.'),
  }),
  response: z.object({ approved: z.array(pin) }),
  statuses: {
    200: 'What is newly pinned.',
    404: NO_SERVER,
    409: 'The server no longer offers one of `fingerprints`. Nothing is approved.',
    502: 'The server could not be asked.',
  },
});
