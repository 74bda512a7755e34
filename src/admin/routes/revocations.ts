import type { Revocation } from '../../auth/revocations/revocation.ts';
import type { RevocationList } from '../../auth/revocations/revocation-list.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import { addRevocation, liftRevocation, listRevocations } from '../schemas/revocations.ts';

export function revocationRoutes(revocations: RevocationList): Route[] {
  /** The revocations in force, each with the others that name the same person, client or token. */
  function listed() {
    const all = revocations.list();
    const idsByName = new Map<string, string[]>();
    for (const each of all) idsByName.set(namedBy(each), [...(idsByName.get(namedBy(each)) ?? []), each.id]);
    return all.map((each) => ({
      ...each,
      overlaps: idsByName.get(namedBy(each))?.filter((id) => id !== each.id) ?? [],
    }));
  }

  return [
    route(listRevocations, async () => ({ revocations: listed() })),

    route(addRevocation, async ({ actor, body }) => {
      const before = revocations.list();
      const id = await revocations.add(body, actor.audit);
      // One that ends within moments may have gone from the list already.
      const added = listed().find((each) => each.id === id) ?? {
        ...body,
        id,
        createdAt: new Date().toISOString(),
        overlaps: [],
      };
      return { ...added, existed: before.some((each) => each.id === id) };
    }),

    route(liftRevocation, async ({ actor, params }) => {
      if (!(await revocations.lift(params.id, actor.audit))) throw new ApiError(404, 'There is no such revocation.');
    }),
  ];
}

/** A subject is often an address, so the kind is left out. */
function namedBy({ subject, email, client, tokenId }: Revocation): string {
  return email?.toLowerCase() ?? subject ?? client ?? tokenId ?? '';
}
