import type { Json } from '../json/json.ts';
import { EVENT_METHODS, EVENTS } from './extensions/events.ts';
import { SKILLS } from './extensions/skills.ts';

/** Reserved keys of `_meta`. */
export const META = {
  version: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
} as const;

/** In the `_meta` of a tool that is an OpenAPI operation: its `method`, `path` and `tags`. */
export const OPERATION_META = 'portico/operation';

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';
export const APPS_EXTENSION = 'io.modelcontextprotocol/ui';

/** The extensions that no legacy peer is offered, and how the names of their methods start. */
export const MODERN_ONLY = { extensions: [TASKS_EXTENSION, EVENTS.id], methods: /^(tasks|events)\// };

/** Least severe first. */
export const LOG_LEVELS: readonly string[] = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
];

export const LISTEN = 'subscriptions/listen';
export const ACKNOWLEDGED = 'notifications/subscriptions/acknowledged';
export const RESOURCE_UPDATED = 'notifications/resources/updated';
export const TASK_UPDATED = 'notifications/tasks';
export const CANCELLED = 'notifications/cancelled';
export const PROGRESS = 'notifications/progress';
export const LOG = 'notifications/message';
export const INITIALIZED = 'notifications/initialized';
export const ROOTS_CHANGED = 'notifications/roots/list_changed';

/** Sent to servers' transports when a host's session ends. It never leaves the gateway. */
export const SESSION_ENDED = 'portico/session_ended';

/** The flags of a subscription filter, and the notification that each asks for. */
export const LIST_CHANGES = {
  toolsListChanged: 'notifications/tools/list_changed',
  promptsListChanged: 'notifications/prompts/list_changed',
  resourcesListChanged: 'notifications/resources/list_changed',
} as const;

export type ListChange = keyof typeof LIST_CHANGES;
export const LIST_FLAGS = Object.keys(LIST_CHANGES) as readonly ListChange[];

/** The subscription filter that asks for every list. */
export const EVERY_LIST = Object.fromEntries(LIST_FLAGS.map((flag) => [flag, true]));

/** The flags that a subscription filter sets. */
export function listFlagsIn(filter: Json | undefined): ListChange[] {
  return LIST_FLAGS.filter((flag) => filter?.get(flag)?.isTrue);
}

/** The notifications that those flags ask for. */
export function listChangesIn(filter: Json | undefined): string[] {
  return listFlagsIn(filter).map((flag) => LIST_CHANGES[flag]);
}

/** The lists: the result's field, the field that identifies an item, and the capability or extension that offers it. */
export const LISTS = {
  'tools/list': { field: 'tools', key: 'name', kind: 'tool', capability: 'tools' },
  'prompts/list': { field: 'prompts', key: 'name', kind: 'prompt', capability: 'prompts' },
  'resources/list': { field: 'resources', key: 'uri', kind: 'resource', capability: 'resources' },
  'resources/templates/list': {
    field: 'resourceTemplates',
    key: 'uriTemplate',
    kind: 'resource',
    capability: 'resources',
  },
  [SKILLS.list]: { field: 'skills', key: 'uri', kind: 'skill', capability: SKILLS.id },
  [EVENTS.list]: { field: 'events', key: 'name', kind: 'event', capability: EVENTS.id },
} as const;

export type ListMethod = keyof typeof LISTS;

export function isListMethod(method: string): method is ListMethod {
  return Object.hasOwn(LISTS, method);
}

/** An extension's id, unlike a capability's name, has a slash. */
export function isExtensionList(method: string): boolean {
  return isListMethod(method) && LISTS[method].capability.includes('/');
}

/** What a server's `capabilities` say of a list. Absent if they do not offer it. */
export function capabilityFor(capabilities: Json | undefined, method: ListMethod): Json | undefined {
  return (isExtensionList(method) ? capabilities?.get('extensions') : capabilities)?.get(LISTS[method].capability);
}

/** Requests that stay open until one side ends them, so that no deadline applies and they are not work in progress. */
export const STREAM_METHODS: readonly string[] = [LISTEN, EVENTS.stream];

export function isStream(method: unknown): boolean {
  return STREAM_METHODS.includes(method as string);
}

/** Results of these carry `ttlMs` and `cacheScope`. */
export const CACHEABLE_METHODS: ReadonlySet<string> = new Set([
  ...Object.keys(LISTS),
  'server/discover',
  'resources/read',
  SKILLS.get,
  SKILLS.readDirectory,
]);

/** These may be answered with `input_required`. */
export const INTERACTIVE_METHODS: ReadonlySet<string> = new Set(['tools/call', 'prompts/get', 'resources/read']);

export const TASK_METHODS: ReadonlySet<string> = new Set(['tasks/get', 'tasks/update', 'tasks/cancel']);

/** The parameter that `Mcp-Name` mirrors, by method. */
export const NAME_PARAMS: ReadonlyMap<string, string> = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ...[...TASK_METHODS].map((method) => [method, 'taskId'] as const),
  ...EVENT_METHODS.map((method) => [method, 'name'] as const),
]);

/** The parameters that an unknown method is likely to be named by, likeliest first. */
export const USUAL_NAME_PARAMS: readonly string[] = [...new Set(NAME_PARAMS.values())];

/** Legacy methods that 2026-07-28 removed. */
export const REMOVED_METHODS: ReadonlySet<string> = new Set([
  'initialize',
  'ping',
  'logging/setLevel',
  'resources/subscribe',
  'resources/unsubscribe',
]);

/** Every request of a host's that the gateway knows by name. */
export const KNOWN_REQUESTS: readonly string[] = [
  ...CACHEABLE_METHODS,
  ...NAME_PARAMS.keys(),
  ...REMOVED_METHODS,
  LISTEN,
  'completion/complete',
];
