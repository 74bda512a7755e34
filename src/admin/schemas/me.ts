import { z } from 'zod';
import { ROLES, routeSchema } from './route-schema.ts';

export const getMe = routeSchema({
  method: 'GET',
  path: '/me',
  roles: ['admin', 'user'],
  tag: 'Gateway',
  summary: 'Read who is signed in, and what they may do',
  response: z.object({
    person: z
      .object({
        name: z.string().describe('What pages call them.'),
        issuer: z.string(),
        subject: z.string(),
        email: z.string().optional(),
        groups: z.array(z.string()),
      })
      .optional()
      .describe('Absent for the admin token.'),
    roles: z.array(z.enum(ROLES)),
    owns: z.array(z.string()).describe('The servers that they own.'),
    routes: z.array(z.string()).describe('The routes that they may use, such as `PATCH /servers/:server`.'),
  }),
  statuses: { 200: 'The sender of this request.' },
});

export const signOut = routeSchema({
  method: 'DELETE',
  path: '/me/session',
  roles: ['user'],
  tag: 'Gateway',
  summary: "Sign this browser out of the gateway's pages",
  statuses: { 204: 'The session cookie is removed.' },
});
