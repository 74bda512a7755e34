import type { FastifyPluginAsync } from 'fastify';
import { z } from 'zod';
import { StaleApproval } from '../../policy/pins/pins.ts';
import { ApiError, author, described, parsed } from '../api.ts';
import type { AdminParts } from '../parts.ts';
import { type Named, params, serverNamed } from './servers.ts';

const tag = 'Pins';

const pin = z.object({
  kind: z.enum(['tool', 'prompt', 'server']).describe("`server` is for the server's own `instructions`."),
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
const approval = z.strictObject({
  fingerprints: z.array(z.string()).optional().describe('From a review. Default: all that the server offers now.'),
});

export function pinRoutes(parts: AdminParts): FastifyPluginAsync {
  const { pinning } = parts.gateway;
  return async (app) => {
    app.get<Named>(
      '/servers/:name/review',
      described({
        tag,
        summary: 'Ask a server what it offers, and compare that with what is approved',
        params,
        responses: { 200: ['The review.', review], 404: 'There is no such server.' },
      }),
      async (request) => pinning.review(serverNamed(parts, request.params.name)),
    );

    app.post<Named>(
      '/servers/:name/approve',
      described({
        tag,
        summary: 'Pin what a server offers now',
        params,
        body: approval.nullable(),
        responses: {
          200: ['What is newly pinned.', z.object({ approved: z.array(pin) })],
          400: 'The body is invalid.',
          404: 'There is no such server.',
          409: 'The server no longer offers one of `fingerprints`. Nothing is approved.',
          502: 'The server could not be asked.',
        },
      }),
      async (request) => {
        const server = serverNamed(parts, request.params.name);
        const { fingerprints } = parsed(approval, request.body ?? {});
        const added = await pinning.approve(server, fingerprints, author(request)).catch((error: unknown) => {
          throw error instanceof StaleApproval ? new ApiError(409, error.message) : error;
        });
        return { approved: added.map(({ kind, name, fingerprint }) => ({ kind, name, fingerprint })) };
      },
    );
  };
}
