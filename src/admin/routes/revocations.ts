import type { RevocationList } from '../../auth/revocations/revocation-list.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import { addRevocation, liftRevocation, listRevocations } from '../schemas/revocations.ts';

export function revocationRoutes(revocations: RevocationList): Route[] {
  return [
    route(listRevocations, async () => ({ revocations: revocations.list() })),

    route(addRevocation, async ({ actor, body }) => ({ id: await revocations.add(body, actor.audit) })),

    route(liftRevocation, async ({ actor, params }) => {
      if (!(await revocations.lift(params.id, actor.audit))) throw new ApiError(404, 'There is no such revocation.');
    }),
  ];
}
