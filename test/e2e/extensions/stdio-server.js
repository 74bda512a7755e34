// A stdio server whose one event type repeats the subscriber's own text.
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
serveStdio(() => new McpServer({ name: 'ticker', version: '1.0.0' }, { extensions: [events] }));
