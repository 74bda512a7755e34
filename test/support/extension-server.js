import http from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { EventsExtension } from '@modelcontextprotocol/server/ext/events';
import { memorySkillFiles, SkillsExtension } from '@modelcontextprotocol/server/ext/skills';
import { z } from 'zod';
import { listen } from './ports.js';

export const skillText = (name, body = '') => `---\nname: ${name}\ndescription: How to do ${name}.\n---\n${body}\n`;

/** Serves the official SDK's extensions on loopback, to both eras. `requests` has the headers of each request. */
export async function startSdkServer(...extensions) {
  const handle = toNodeHandler(
    createMcpHandler(() => new McpServer({ name: 'sdk', version: '1.0.0' }, { extensions })),
  );
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push(request.headers);
    handle(request, response);
  });
  const listening = await listen(server);
  return { ...listening, url: `${listening.origin}/mcp`, requests };
}

/** A server of the skills in `files`, by path. After changing those, call `catalog.reload()`. */
export async function startSkillsServer(files, options) {
  const catalog = await SkillsExtension.load(memorySkillFiles(files), options);
  return { ...(await startSdkServer(catalog)), catalog, files };
}

/** A server of event types that it can replay. `emit(name, text, team)` sends one. Only subscribers of `team` get it. */
export async function startEventsServer(names, options) {
  const events = new EventsExtension({ defaultNextPollMs: 20, onerror() {}, ...options });
  const server = { open: 0, events };
  const definition = {
    emitOnly: true,
    inputSchema: z.object({ team: z.string().meta({ 'x-mcp-header': 'Team' }).optional() }),
    payloadSchema: z.object({ text: z.string(), team: z.string().optional() }),
    match: (_context, { data }, { team }) => data.team === team,
    onSubscribe: ({ mode }) => void (mode !== 'poll' && server.open++),
    onUnsubscribe: ({ mode }) => void (mode !== 'poll' && server.open--),
  };
  server.types = Object.fromEntries(names.map((name) => [name, events.registerEvent(name, definition)]));
  server.emit = (name, text, team) => server.types[name].emit({ data: { text, team } });
  return Object.assign(server, await startSdkServer(events));
}
