import { z } from 'zod';
import { revocationRequest } from '../../auth/revocations/revocation.ts';
import { routeSchema } from './route-schema.ts';

const tag = 'Revocations';
const text = z.string().optional();

/** Looser than the request, since the store may hold what an earlier release accepted. */
const revocation = z.object({
  id: z.string(),
  createdAt: z.iso.datetime(),
  subject: text,
  email: text,
  client: text,
  tokenId: text,
  issuer: text,
  reason: text,
  expiresAt: text,
  overlaps: z.array(z.string()).describe('The ids of others that name the same, and hold if this one is lifted.'),
});

export const listRevocations = routeSchema({
  method: 'GET',
  path: '/revocations',
  roles: ['admin', 'auditor'],
  tag,
  summary: 'List the revocations in force',
  response: z.object({ revocations: z.array(revocation) }),
  statuses: { 200: 'The revocations.' },
});

export const addRevocation = routeSchema({
  method: 'POST',
  path: '/revocations',
  roles: ['admin'],
  tag,
  summary: 'Revoke a subject, an e-mail address, a client or a token',
  body: revocationRequest,
  response: revocation.extend({ existed: z.boolean().describe('It was in force already. Both reasons are kept.') }),
  statuses: {
    201: 'It is in force here, and on every replica within a second.',
    400: 'The body does not name exactly one thing.',
  },
});

export const liftRevocation = routeSchema({
  method: 'DELETE',
  path: '/revocations/:id',
  roles: ['admin'],
  tag,
  summary: 'Lift a revocation',
  params: z.object({ id: z.string().describe("The revocation's id.") }),
  statuses: { 204: 'It is lifted.', 404: 'There is no such revocation.' },
});
