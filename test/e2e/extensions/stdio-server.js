// A stdio server of two event types: `tick` repeats the subscriber's own text, and `flood` sends large numbered events.
import { randomUUID } from 'node:crypto';
import { McpServer } from '@modelcontextprotocol/server';
import { EventsExtension } from '@modelcontextprotocol/server/ext/events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const schema = z.object({ text: z.string() });
const events = new EventsExtension({ checkIntervalMs: 20 });
events.registerEvent('tick', {
  inputSchema: schema,
  payloadSchema: schema,
  check: (_context, data) => ({ events: [{ eventId: randomUUID(), data }], cursor: randomUUID() }),
});
events.registerEvent('flood', {
  payloadSchema: schema,
  check(_context, _arguments, cursor) {
    const event = { eventId: cursor, data: { text: 'x'.repeat(300_000) } };
    return { events: cursor === null ? [] : [event], cursor: String(cursor === null ? 0 : Number(cursor) + 1) };
  },
});
serveStdio(() => new McpServer({ name: 'ticker', version: '1.0.0' }, { extensions: [events] }));
