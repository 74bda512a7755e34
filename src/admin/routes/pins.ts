import { StaleApproval } from '../../policy/pins/pins.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { approveServer, reviewServer } from '../schemas/pins.ts';
import { serverNamed } from './servers.ts';

export function pinRoutes(parts: AdminParts): Route[] {
  const { pinning } = parts.gateway;
  return [
    route(reviewServer, ({ params }) => pinning.review(serverNamed(parts, params.server))),

    route(approveServer, async ({ actor, params, body }) => {
      const server = serverNamed(parts, params.server);
      const approved = await pinning.approve(server, body.fingerprints, actor.audit).catch((error: unknown) => {
        throw error instanceof StaleApproval ? new ApiError(409, error.message) : error;
      });
      return { approved };
    }),
  ];
}
