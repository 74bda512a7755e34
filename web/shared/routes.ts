import type * as access from '../../src/admin/schemas/access.ts';
import type * as gateway from '../../src/admin/schemas/gateway.ts';
import type * as history from '../../src/admin/schemas/history.ts';
import type * as keys from '../../src/admin/schemas/keys.ts';
import type * as me from '../../src/admin/schemas/me.ts';
import type * as pins from '../../src/admin/schemas/pins.ts';
import type * as portal from '../../src/admin/schemas/portal.ts';
import type * as revocations from '../../src/admin/schemas/revocations.ts';
import type { Received, RouteSchema, Sent } from '../../src/admin/schemas/route-schema.ts';
import type * as serverEdits from '../../src/admin/schemas/server-edits.ts';
import type * as servers from '../../src/admin/schemas/servers.ts';
import type * as traffic from '../../src/admin/schemas/traffic.ts';
import type * as troubles from '../../src/admin/schemas/troubles.ts';

type SchemasIn<Module> = Extract<Module[keyof Module], RouteSchema>;

type Schemas =
  | SchemasIn<typeof access>
  | SchemasIn<typeof gateway>
  | SchemasIn<typeof history>
  | SchemasIn<typeof keys>
  | SchemasIn<typeof me>
  | SchemasIn<typeof pins>
  | SchemasIn<typeof portal>
  | SchemasIn<typeof revocations>
  | SchemasIn<typeof serverEdits>
  | SchemasIn<typeof servers>
  | SchemasIn<typeof traffic>
  | SchemasIn<typeof troubles>;

type Routes = { [S in Schemas as `${S['method']} ${S['path']}`]: S };

/** A route of the API, such as `GET /servers/:server`. `GET /me` names them in the same way. */
export type Route = keyof Routes;

/** The body of a route's success. */
export type Reply<R extends Route> = Received<Routes[R]>;

/** What a request to a route carries. */
export type Input<R extends Route> = { [Part in 'params' | 'query' | 'body']?: Sent<Routes[R], Part> };
