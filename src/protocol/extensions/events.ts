/** The names of the Events extension (SEP-3415), which exists only in 2026-07-28 and later. */
export const EVENTS = {
  id: 'io.modelcontextprotocol/events',
  list: 'events/list',
  poll: 'events/poll',
  stream: 'events/stream',
  subscribe: 'events/subscribe',
  unsubscribe: 'events/unsubscribe',
  active: 'notifications/events/active',
  event: 'notifications/events/event',
  heartbeat: 'notifications/events/heartbeat',
  terminated: 'notifications/events/terminated',
} as const;

/** The request that starts each mode of delivery. */
export const DELIVERY_METHODS = { poll: EVENTS.poll, push: EVENTS.stream, webhook: EVENTS.subscribe } as const;

/** The requests that name an event type. */
export const EVENT_METHODS: readonly string[] = [...Object.values(DELIVERY_METHODS), EVENTS.unsubscribe];

/** The error codes that the extension defines. */
export const EVENT_ERRORS = {
  notFound: -32023,
  forbidden: -32024,
  resourceExhausted: -32025,
  unsupported: -32026,
  callbackEndpointError: -32027,
} as const;
