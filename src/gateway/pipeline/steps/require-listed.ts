import type { Catalog } from '../../../catalog/catalog.ts';
import { FOR_POLICY } from '../../../catalog/lookup.ts';
import { ServerError } from '../../../catalog/server-error.ts';
import type { Snapshot } from '../../../catalog/snapshot.ts';
import type { Policy } from '../../../policy/policy.ts';
import { note } from '../../../policy/refusal.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Item } from '../../../protocol/item.ts';
import { KNOWN_REQUESTS, TASK_METHODS } from '../../../protocol/methods.ts';
import type { Server } from '../../../upstream/server.ts';
import { LIST_OF, unknown } from '../../routing/resolve-name.ts';
import { isConnectTool, type View } from '../../routing/view.ts';
import type { Context, Step } from '../step.ts';

/** A name that a list this young lacks is not worth asking the server about again. */
const JUST_LISTED = { ...FOR_POLICY, maxAgeMs: 1000 };
const AS_THE_SERVER_DEMANDS = { ...FOR_POLICY, maxAgeMs: 0 };
const UNLISTED = { decision: 'deny', rule: 'unlisted' };
const KNOWN_METHODS = new Set(KNOWN_REQUESTS.map(lettersOf));

/**
 * Where policy depends on what a tool or prompt is, it must be in the server's list under exactly that name. Otherwise
 * a server that forgives spelling would run `Delete` for a caller who is denied `delete`. What is hidden and what is
 * absent take the same path to the same error.
 */
export function requireListed({ catalog, policy }: { catalog: Catalog; policy: Policy }): Step {
  /** Rules spare the gateway's own connect tool, so it must be certain that the name has not become the server's. */
  const lookAgain = async (
    context: Context,
    server: Server,
    kind: Item['kind'],
    first: Snapshot | Promise<Snapshot>,
  ) => {
    const { call, view } = context;
    const need = context.item ? AS_THE_SERVER_DEMANDS : JUST_LISTED;
    const snapshot = await (first instanceof Promise ? first : catalog.get(server, call, LIST_OF[kind], need));
    view.concealed = undefined;
    context.item = shownIn(snapshot, context, server, kind);
    if (context.item) return;
    // Until the caller connects there is nothing to go by. Every name gets this answer, so it reveals none.
    const { connectTool } = server.upstream;
    const tools = connectTool && (await catalog.get(server, call, 'tools/list', FOR_POLICY));
    if (tools && isConnectTool(server, tools.items.get(connectTool.name)))
      throw new ServerError(connectTool.invite(call));
    throw refusal(context, kind);
  };

  return {
    request(context) {
      const { server, target, call, view } = context;
      const { kind, name, method } = target;
      if (!server || TASK_METHODS.has(method) || !needsDefinition(policy, view, server)) return undefined;
      if (kind === 'method') {
        if (KNOWN_METHODS.has(lettersOf(method))) throw new Fault('unknown_method', `Method not found: ${method}`);
        return undefined;
      }
      if (kind === 'resource') {
        if (view.shows(server, { kind, name })) return undefined;
        throw refusal(context, kind);
      }
      const snapshot = catalog.get(server, call, LIST_OF[kind], FOR_POLICY);
      if (!(snapshot instanceof Promise)) context.item = shownIn(snapshot, context, server, kind);
      return context.item && !isConnectTool(server, context.item)
        ? undefined
        : lookAgain(context, server, kind, snapshot);
    },
  };
}

/** Whether policy depends on what the server's tools and prompts are. */
export function needsDefinition(policy: Policy, view: View, server: Server): boolean {
  const { pin, validateArguments, include, exclude, tools } = server.entry;
  if (pin || validateArguments || include || exclude || tools) return true;
  return view.restricts(server) || policy.selectsByName(server.name);
}

function shownIn(
  { items }: Snapshot,
  { view, target: { name } }: Context,
  server: Server,
  kind: Item['kind'],
): Item | undefined {
  const item = items.get(name);
  return view.shows(server, item ?? { kind, name }) ? item : undefined;
}

function refusal({ asked: { request, record }, view }: Context, kind: Item['kind']): Fault {
  note(record, view.concealed ?? UNLISTED);
  const reference = request.params?.get('ref')?.get(kind === 'resource' ? 'uri' : 'name');
  return unknown(kind, request.name ?? (reference ?? request.params?.get('uri'))?.string ?? '');
}

function lettersOf(method: string): string {
  return method.toLowerCase().replace(/[^a-z]/g, '');
}
