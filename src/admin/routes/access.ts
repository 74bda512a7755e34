import { Json } from '../../json/json.ts';
import { toBytes } from '../../json/splice.ts';
import { WITHOUT_RULES } from '../../policy/rules/explanation.ts';
import { useOf } from '../../policy/selector.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { explainCall, previewAccess, type Statement } from '../schemas/access.ts';
import { statedCaller } from '../stated-caller.ts';
import { serverNamed } from './servers.ts';

/** Routes that show what a described caller could do. No token is made, and no server is asked in their name. */
export function accessRoutes(parts: AdminParts): Route[] {
  const { config, gateway, auth } = parts;
  const callerFrom = (stated: Statement) => {
    const caller = statedCaller(stated, config.publicUrl);
    if (!caller) throw new ApiError(400, 'These claims name no one. "sub" must be text.');
    return caller;
  };

  return [
    route(previewAccess, async ({ body }) => {
      const caller = callerFrom(body.caller);
      const servers = await gateway.preview.of(caller, body.endpoint);
      if (!servers) throw new ApiError(404, 'There is no such endpoint. GET /api/gateway lists them.');
      return { revoked: auth.revocations.matches(caller), servers };
    }),

    route(explainCall, async ({ body }) => {
      const server = serverNamed(parts, body.server);
      const [caller, args] = [callerFrom(body.caller), Json.read(toBytes(body.arguments))];
      return (
        (await gateway.preview.explain(caller, server, useOf(server.name, body), args, body.marks)) ?? WITHOUT_RULES
      );
    }),
  ];
}
