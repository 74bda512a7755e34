import { endpointOf } from '../../auth/resources.ts';
import { slugOf } from '../../config/slug.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { createKey, listKeys, revokeKey } from '../schemas/keys.ts';

export function keyRoutes({ config: { publicUrl }, auth: { keys }, gateway }: AdminParts): Route[] {
  /** Reads `wiki`, `/mcp/wiki` and the endpoint's whole URL alike. */
  const endpointNamed = (given: string): string => {
    const url = given.startsWith('/') ? publicUrl + given : given;
    const name = URL.canParse(url) ? endpointOf(publicUrl, url) : slugOf(given) || given;
    if (name !== undefined && gateway.endpoints.get(name)) return name;
    throw new ApiError(400, 'There is no such endpoint. GET /api/gateway lists them.');
  };

  return [
    route(listKeys, async () => ({ keys: await keys.list() })),

    route(createKey, async ({ actor, body: { ttl, endpoint, ...request } }) => {
      const opens = endpoint === undefined ? undefined : endpointNamed(endpoint);
      const createdBy = actor.person?.email ?? actor.person?.subject;
      return keys.create({ ...request, endpoint: opens, createdBy, ttlMs: ttl }, actor.audit);
    }),

    route(revokeKey, async ({ actor, params }) => {
      if (!(await keys.revoke(params.id, actor.audit))) throw new ApiError(404, 'There is no such key.');
    }),
  ];
}
