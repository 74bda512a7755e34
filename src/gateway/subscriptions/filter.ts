import type { Json } from '../../json/json.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { LIST_FLAGS, type ListChange, listFlagsIn } from '../../protocol/methods.ts';
import { openTask, requireTasks } from '../extensions/tasks.ts';
import type { Seals } from '../pipeline/seals.ts';
import type { Owners } from '../routing/resolve-name.ts';
import type { View } from '../routing/view.ts';

const MAX_WATCHED = 1000;
const KNOWN_FIELDS = new Set([...LIST_FLAGS, 'resourceSubscriptions', 'taskIds']);

/** For each server, what the host called each thing, by the server's own name for it. */
export type Watched = Map<string, Map<string, string>>;

/** A host's subscription filter, split by owner. */
export interface Filter {
  readonly lists: readonly ListChange[];
  readonly resourceSubscriptions: Watched;
  readonly taskIds: Watched;
  /** The tool that made each task, by the id that the host knows. */
  readonly taskTools: ReadonlyMap<string, string>;
  /** Fields that we do not know. They go only to an endpoint's one server, and only if rules hide nothing of it. */
  readonly others: readonly Json[];
}

/** What has no owner, or is hidden from the caller, is left out, and so is missing from the acknowledgement. */
export async function readFilter(call: Call, view: View, owners: Owners, seals: Seals): Promise<Filter> {
  const filter = call.request.params?.get('notifications');
  if (!filter?.isObject) throw new Fault('invalid_params', '"notifications" must be an object that says what to send.');
  const { singleServer } = view.endpoint;

  const taskIds: Watched = new Map();
  const taskTools = new Map<string, string>();
  for (const sealed of stringsIn(filter, 'taskIds')) {
    requireTasks(call);
    const { server, id, tool } = openTask(seals, call, sealed);
    taskTools.set(sealed.string as string, tool);
    const holder = view.server(server);
    if (holder && view.watches(holder, { kind: 'tool', name: tool })) add(taskIds, server, id, sealed.string as string);
  }

  const uris = stringsIn(filter, 'resourceSubscriptions').map((uri) => uri.string as string);
  const owned = singleServer
    ? uris.map((name) => [name, { server: singleServer, name }] as const)
    : await owners.findResources(call, view, uris);
  const resourceSubscriptions: Watched = new Map();
  for (const [uri, { server, name }] of owned) {
    if (view.watches(server, { kind: 'resource', name })) add(resourceSubscriptions, server.name, name, uri);
  }

  return {
    lists: listFlagsIn(filter),
    resourceSubscriptions,
    taskIds,
    taskTools,
    others:
      singleServer && !view.restricts(singleServer) ? filter.members.filter(({ key }) => !KNOWN_FIELDS.has(key)) : [],
  };
}

export function isListsOnly({ resourceSubscriptions, taskIds, others }: Filter): boolean {
  return resourceSubscriptions.size + taskIds.size + others.length === 0;
}

function stringsIn(filter: Json, key: string): readonly Json[] {
  const list = filter.get(key);
  if (!list) return [];
  const { kind, items } = list;
  if (kind === 'array' && items.length <= MAX_WATCHED && items.every((item) => item.kind === 'string')) return items;
  throw new Fault('invalid_params', `"${key}" must be a list of at most ${MAX_WATCHED} strings.`);
}

function add(watched: Watched, server: string, own: string, asked: string): void {
  watched.set(server, (watched.get(server) ?? new Map()).set(own, asked));
}
