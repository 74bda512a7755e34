import type { RouteSchema } from '../schemas/route-schema.ts';
import type { Actor } from './actor.ts';
import { ApiError } from './api-error.ts';

/** Whether `actor` may use the route. Without `server`, an owner of any server counts as its owner. */
export function mayUse(actor: Actor, { roles }: RouteSchema, server?: string): boolean {
  return roles.some((role) =>
    role === 'owner' && server !== undefined ? actor.owned.includes(server) : actor.is(role),
  );
}

/** The refusal is the same for another's server as for one that does not exist, so it reveals no names. */
export function authorize(actor: Actor, schema: RouteSchema, server: string | undefined): void {
  if (mayUse(actor, schema, server)) return;
  const names = {
    admin: 'admins',
    auditor: 'auditors',
    owner: server === undefined ? 'owners of a server' : 'the owners of that server',
    user: 'people who have signed in',
  };
  const allowed = new Intl.ListFormat('en').format(schema.roles.map((role) => names[role]));
  throw new ApiError(403, `This is only for ${allowed}.`);
}
