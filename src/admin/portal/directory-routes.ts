import { resourceUrl } from '../../auth/resources.ts';
import type { Listing } from '../../gateway/directory.ts';
import type { Json } from '../../json/json.ts';
import { CallRecord, ownCall, ownRequest } from '../../protocol/call.ts';
import { SKILLS } from '../../protocol/extensions/skills.ts';
import type { ListMethod } from '../../protocol/methods.ts';
import { ApiError } from '../api/api-error.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { getOwnTool, listOwnEndpoints, listOwnSkills, listOwnTools } from '../schemas/portal.ts';
import type { PortalCallers, Request } from './portal-callers.ts';
import { entryOf, searchListings } from './search-listings.ts';

/** What a person may use: endpoints, tools and skills. */
export function directoryRoutes({ config, gateway, budget }: AdminParts, callers: PortalCallers): Route[] {
  async function list(request: Request, endpoint: string, method: ListMethod): Promise<Listing[]> {
    const caller = await callers.caller(request);
    const call = ownCall(ownRequest(method), budget.reservation(caller.key));
    try {
      const record = Object.assign(new CallRecord('', request.reply.request.ip, endpoint), { caller });
      return await gateway.directory.list({ ...call, caller, endpoint, record });
    } finally {
      call.reservation.close();
    }
  }

  return [
    route(listOwnEndpoints, async (request) => ({
      endpoints: gateway.directory.endpointsOf(await callers.caller(request)).map(({ name, endpoint, servers }) => ({
        name,
        kind: name === '' ? ('all' as const) : endpoint.singleServer ? ('server' as const) : ('group' as const),
        title: endpoint.singleServer?.entry.title,
        url: resourceUrl(config.publicUrl, name),
        servers: servers.map((server) => server.name),
      })),
    })),

    route(listOwnTools, async (request) => {
      const { page, ...found } = searchListings(
        await list(request, request.query.endpoint, 'tools/list'),
        request.query,
      );
      return { tools: page.map(({ entry, definition }) => ({ ...entry, readOnly: isReadOnly(definition) })), ...found };
    }),

    route(listOwnSkills, async (request) => {
      const { page, ...found } = searchListings(
        await list(request, request.query.endpoint, SKILLS.list),
        request.query,
      );
      return {
        skills: page.map(({ entry, definition }) => ({ ...entry, uri: definition.get('uri')?.string })),
        ...found,
      };
    }),

    route(getOwnTool, async (request) => {
      const { server, name } = request.query;
      const listing = (await list(request, server, 'tools/list')).find((each) => each.server === server);
      if (listing && !listing.definitions) throw new ApiError(502, `"${server}" did not list its tools.`);
      const tool = listing?.definitions?.find((definition) => definition.get('name')?.string === name);
      if (!tool) throw new ApiError(404, `"${server}" has no tool of this name that you may use.`);
      return { ...entryOf(server, tool), readOnly: isReadOnly(tool), inputSchema: tool.get('inputSchema')?.parse() };
    }),
  ];
}

function isReadOnly(tool: Json): boolean {
  return tool.get('annotations')?.get('readOnlyHint')?.isTrue ?? false;
}
