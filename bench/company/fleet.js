// Many servers in one process, each answering in 20 ms. Server N is at /legacy/N and /modern/N, and over a plain socket
// for stdio-shim.js. /control/counts says what each was asked, and /control/set changes one.
import { randomUUID } from 'node:crypto';
import http from 'node:http';
import net from 'node:net';
import { createInterface } from 'node:readline';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const TOOLS = 10;
const STREAM = { 'content-type': 'text/event-stream' };
const CAPABILITIES = { tools: { listChanged: true } };
const CHANGED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
const servers = new Map();

function serverOf(name) {
  const fresh = { delayMs: 20, version: 0, requests: 0, lists: 0, processes: 0, listeners: new Set() };
  if (!servers.has(name)) servers.set(name, fresh);
  return servers.get(name);
}

function toolsOf({ version }) {
  const properties = { query: { type: 'string', description: 'What to look for.' }, limit: { type: 'integer' } };
  const description = `Finds records by a few words, and returns the best matches. Version ${version}. `.repeat(3);
  const inputSchema = { type: 'object', properties };
  return Array.from({ length: TOOLS }, (_, i) => ({ name: `tool_${i}`, description, inputSchema }));
}

function resultOf(server, isModern, method) {
  const hints = isModern && { resultType: 'complete', ttlMs: Number(process.env.TTL_MS), cacheScope: 'public' };
  if (method === 'tools/list') return { ...hints, tools: toolsOf(server) };
  if (method === 'tools/call') return { resultType: hints.resultType, content: [{ type: 'text', text: 'Done.' }] };
  if (method === 'server/discover' && isModern)
    return { ...hints, supportedVersions: ['2026-07-28'], capabilities: CAPABILITIES };
  if (method === 'initialize')
    return { protocolVersion: '2025-11-25', capabilities: CAPABILITIES, serverInfo: { name: 'fleet', version: '1' } };
  return method === 'ping' ? {} : undefined;
}

async function answer(server, isModern, { id, method }) {
  server.requests++;
  if (method === 'tools/list') server.lists++;
  if (id === undefined) return undefined;
  await sleep(server.delayMs);
  const result = resultOf(server, isModern, method);
  return JSON.stringify({
    jsonrpc: '2.0',
    id,
    ...(result ? { result } : { error: { code: -32601, message: 'Unknown.' } }),
  });
}

function stream(server, response, first) {
  const send = (text) => response.write(`data: ${text}\n\n`);
  server.requests++;
  server.listeners.add(send);
  response
    .on('close', () => server.listeners.delete(send))
    .writeHead(200, STREAM)
    .flushHeaders();
  if (first) send(JSON.stringify({ jsonrpc: '2.0', ...first }));
}

function control(action, query) {
  if (action === 'counts') return Object.fromEntries(servers);
  const server = serverOf(query.get('server'));
  if (query.has('delayMs')) server.delayMs = Number(query.get('delayMs'));
  if (!query.has('change')) return {};
  server.version++;
  for (const send of server.listeners) send(CHANGED);
  return {};
}

const sockets = net.createServer((socket) => {
  const send = (text) => socket.write(`${text}\n`);
  let server;
  socket.setNoDelay().on('close', () => server?.listeners.delete(send));
  const lines = createInterface(socket).on('error', () => {});
  lines.on('line', async (line) => {
    if (server) return answer(server, false, JSON.parse(line)).then((text) => text && send(text));
    server = serverOf(line);
    server.processes++;
    server.listeners.add(send);
  });
});

const web = http.createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://fleet');
  const [, kind, name] = pathname.split('/');
  if (kind === 'ready') return response.end(String(sockets.address().port));
  if (kind === 'control') return response.end(JSON.stringify(control(name, searchParams)));
  const server = serverOf(name);
  if (request.method === 'GET') return stream(server, response);
  if (request.method === 'DELETE') return response.end();
  const message = JSON.parse(await readText(request));
  const { method, params } = message;
  if (method === 'subscriptions/listen') {
    const notifications = { toolsListChanged: params.notifications.toolsListChanged };
    return stream(server, response, { method: 'notifications/subscriptions/acknowledged', params: { notifications } });
  }
  const text = await answer(server, kind === 'modern', message);
  if (method === 'initialize') response.setHeader('mcp-session-id', randomUUID());
  response.writeHead(text ? 200 : 202, { 'content-type': 'application/json' }).end(text);
});

sockets.listen(0, '127.0.0.1', () => web.listen(Number(process.env.PORT), '127.0.0.1'));
