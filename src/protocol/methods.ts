import type { Json } from '../json/json.ts';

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

/** The four lists: the result's field, the field that identifies an item, and the capability that offers it. */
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
} as const;

export type ListMethod = keyof typeof LISTS;

export function isListMethod(method: string): method is ListMethod {
  return Object.hasOwn(LISTS, method);
}

/** Results of these carry `ttlMs` and `cacheScope`. */
export const CACHEABLE_METHODS: ReadonlySet<string> = new Set([
  ...Object.keys(LISTS),
  'server/discover',
  'resources/read',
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
]);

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
