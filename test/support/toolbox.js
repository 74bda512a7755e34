import { randomUUID } from 'node:crypto';
import http from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { textResult, tool } from './mock-server.js';
import { listen } from './ports.js';

const CHANGED = `data: ${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' })}\n\n`;

/**
 * A legacy server with sessions, which has only tools and announces their changes. The tool `grow` adds a tool to the
 * caller's session alone, and logs its name there. `announce` adds one for everyone. `requests` has each request's
 * method, or its verb if it has none.
 */
export async function startToolbox() {
  const sessions = new Map();
  const toolbox = { requests: [], streams: new Set(), tools: ['grow'] };

  function resultOf(session, { method, params }) {
    const capabilities = { tools: { listChanged: true }, logging: {} };
    if (method === 'initialize')
      return { protocolVersion: '2025-11-25', capabilities, serverInfo: { name: 'toolbox', version: '1' } };
    if (method === 'tools/list') return { tools: [...toolbox.tools, ...session.tools].map((name) => tool(name)) };
    if (method !== 'tools/call') return {};
    const { name } = params.arguments;
    session.tools.push(name);
    const log = { jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data: name } };
    session.stream?.write(`${CHANGED}data: ${JSON.stringify(log)}\n\n`);
    return textResult(session.tools.join());
  }

  async function serve(request, response) {
    const message = JSON.parse((await readText(request).catch(() => '')) || '{}');
    toolbox.requests.push(message.method ?? request.method);
    const id = message.method === 'initialize' ? randomUUID() : request.headers['mcp-session-id'];
    if (message.method === 'initialize') sessions.set(id, { tools: [] });
    const session = sessions.get(id);
    if (!session) return response.writeHead(id ? 404 : 400).end();
    if (request.method === 'DELETE') sessions.delete(id);
    if (request.method === 'GET') {
      session.stream = response.on('close', () => toolbox.streams.delete(response));
      toolbox.streams.add(response);
      return response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    }
    if (message.id === undefined) return response.writeHead(202).end();
    const body = JSON.stringify({ jsonrpc: '2.0', id: message.id, result: resultOf(session, message) });
    response.writeHead(200, { 'content-type': 'application/json', 'mcp-session-id': id }).end(body);
  }

  const listening = await listen(http.createServer(serve));
  const announce = (name) => {
    toolbox.tools.push(name);
    for (const stream of toolbox.streams) stream.write(CHANGED);
  };
  return Object.assign(toolbox, listening, { url: `${listening.origin}/mcp`, announce });
}
