import type { Catalog } from '../../../catalog/catalog.ts';
import type { Json } from '../../../json/json.ts';
import type { Call, Target } from '../../../protocol/call.ts';
import { HEADER_MISMATCH } from '../../../protocol/errors.ts';
import { checkParamHeaders, deriveParamHeaders, type Mirror, mirrorsOf } from '../../../protocol/http/param-headers.ts';
import type { Item } from '../../../protocol/item.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Context, Step } from '../step.ts';

/** The cache may hold the very schema that is in doubt. */
const RENEWED = { renew: true, optional: true, charged: true };

type Routed = Pick<Context, 'call' | 'target' | 'item'>;

const mirrorsByTool = new WeakMap<Item, readonly Mirror[]>();

/**
 * Refuses a call whose `Mcp-Param-*` headers disagree with its arguments. The list is fetched only to check headers
 * that were sent, or before a refusal. The server checks them too.
 */
export function verifyParamHeaders({ catalog }: { catalog: Catalog }): Step {
  return {
    request(context) {
      const { server, call, target } = context;
      const { paramHeaders } = call;
      if (!server || !paramHeaders || (target.method !== 'tools/call' && target.kind !== 'event')) return undefined;
      const check = (tool: Item | undefined) => {
        const mirrors = mirrorsIn(tool);
        if (mirrors.length > 0) checkParamHeaders(mirrors, call.request.params?.get('arguments'), paramHeaders);
      };
      const known = knownTool(catalog, context, server);
      try {
        if (known || catalog.latestOf(server, listOf(target)) || Object.keys(paramHeaders).length === 0)
          return check(known);
      } catch {
        // The schema may have changed since we saw it, so the refusal waits for a fresh one.
      }
      return renewedTool(catalog, context, server, known).then(check);
    },
  };
}

/** Sends a tool's call, with `Mcp-Param-*` headers made from its arguments if its host sent none. */
export function sendWithParamHeaders(catalog: Catalog, context: Routed, server: Server): Promise<Message> {
  const { call } = context;
  if (call.paramHeaders) return server.send(call);
  const known = knownTool(catalog, context, server);
  return server.send(withHeaders(call, known)).then((response) => {
    if (response.errorCode !== HEADER_MISMATCH) return response;
    // The server refused the headers before it ran anything, so the call may be sent again.
    return renewedTool(catalog, context, server, known).then((tool) => server.send(withHeaders(call, tool)));
  });
}

/** An event type mirrors its arguments as a tool does. */
function listOf({ kind }: Target) {
  return kind === 'event' ? 'events/list' : 'tools/list';
}

function knownTool(catalog: Catalog, { item, call, target }: Routed, server: Server): Item | undefined {
  return item ?? catalog.lastSeen(server, call, listOf(target), target.name);
}

async function renewedTool(catalog: Catalog, { call, target }: Routed, server: Server, known: Item | undefined) {
  try {
    return (await catalog.get(server, call, listOf(target), RENEWED)).items.get(target.name);
  } catch {
    return known;
  }
}

function withHeaders(call: Call, tool: Item | undefined): Call {
  const mirrors = mirrorsIn(tool);
  if (mirrors.length === 0) return call;
  return { ...call, paramHeaders: deriveParamHeaders(mirrors, call.request.params?.get('arguments')) };
}

/** A tool whose annotations are invalid is never listed. */
export function mirrorsIn(tool: Item | undefined): readonly Mirror[] {
  if (!tool) return [];
  let mirrors = mirrorsByTool.get(tool);
  if (!mirrors) {
    mirrors = mirrorsOf(tool.definition.get('inputSchema') as Json) as Mirror[];
    mirrorsByTool.set(tool, mirrors);
  }
  return mirrors;
}
