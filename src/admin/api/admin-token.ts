import { digest, hasDigest } from '../../runtime/digest.ts';
import { Actor } from './actor.ts';
import type { Authenticate } from './api.ts';
import { ApiError } from './api-error.ts';

/** Authentication on the admin port: whoever sends the admin token is an admin. Without a `token` the API is off. */
export function byAdminToken(token: string | undefined): Authenticate {
  return async (request, reply) => {
    if (token === undefined) throw new ApiError(404, 'The admin API is off. Set admin.token to turn it on.');
    const sent = /^bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    if (hasDigest(sent, digest(token))) return new Actor(request, ['admin']);
    reply.header('www-authenticate', 'Bearer');
    throw new ApiError(401, 'Send the admin token as "Authorization: Bearer <token>".');
  };
}
