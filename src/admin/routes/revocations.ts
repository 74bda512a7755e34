import type { FastifyPluginAsync } from 'fastify';
import { z } from 'zod';
import { revocationRequest } from '../../auth/revocations/revocation.ts';
import type { RevocationList } from '../../auth/revocations/revocation-list.ts';
import { ApiError, author, described, parsed } from '../api.ts';

const tag = 'Revocations';
const revocation = z.object({ id: z.string(), createdAt: z.iso.datetime(), ...revocationRequest.shape });

export function revocationRoutes(revocations: RevocationList): FastifyPluginAsync {
  return async (app) => {
    app.get(
      '/revocations',
      described({
        tag,
        summary: 'List the revocations in force',
        responses: { 200: ['The revocations.', z.object({ revocations: z.array(revocation) })] },
      }),
      async () => ({ revocations: revocations.list() }),
    );

    app.post(
      '/revocations',
      described({
        tag,
        summary: 'Revoke a subject, an e-mail address, a client or a token',
        body: revocationRequest,
        responses: {
          201: ['It is in force here, and on every replica within a second.', z.object({ id: z.string() })],
          400: 'The body does not name exactly one thing.',
        },
      }),
      async (request, reply) => {
        const id = await revocations.add(parsed(revocationRequest, request.body), author(request));
        return reply.code(201).send({ id });
      },
    );

    app.delete<{ Params: { id: string } }>(
      '/revocations/:id',
      described({
        tag,
        summary: 'Lift a revocation',
        params: { id: "The revocation's id." },
        responses: { 204: 'It is lifted.', 404: 'There is no such revocation.' },
      }),
      async (request, reply) => {
        if (!(await revocations.lift(request.params.id, author(request))))
          throw new ApiError(404, 'There is no such revocation.');
        return reply.code(204).send();
      },
    );
  };
}
