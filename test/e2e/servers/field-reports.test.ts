// Behaviour of real servers, from public bug reports against SDKs and other gateways.
import http from 'node:http';
import https from 'node:https';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { makeCertificates } from '../../support/certificates.js';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { said, startNotebook } from '../../support/notebooks.js';
import { listen } from '../../support/ports.js';
import { connectLegacy } from '../../support/sdk-clients.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const STREAM = { 'content-type': 'text/event-stream' };
const DONE = { content: [{ type: 'text', text: 'done' }] };

const on =
  (method, write) =>
  ({ request, response, message }) =>
    (message?.method ?? request.method) === method && (write(response, message?.id) ?? true);
const textOf = (id, result = DONE) => JSON.stringify({ jsonrpc: '2.0', id, result });
const acknowledges = (status, headers, body) =>
  on('notifications/initialized', (response) => response.writeHead(status, headers).end(body));
const streams = (frame, how = 'end') =>
  on('tools/call', (response, id) => void response.writeHead(200, STREAM)[how](frame(textOf(id))));
const returns = (method, result) =>
  on(method, (response, id) => response.writeHead(200, JSON_TYPE).end(textOf(id, result)));
const lists = (definition) =>
  returns('tools/list', {
    tools: [
      { name: 'count', inputSchema: { type: 'object' } },
      { name: 'odd', ...definition },
    ],
  });

const QUIRKS = {
  'answers a notification with 204': acknowledges(204),
  'answers a notification with an empty 200': acknowledges(200, JSON_TYPE),
  'answers a notification with null': acknowledges(200, JSON_TYPE, 'null'),
  'answers a notification with plain text': acknowledges(200, { 'content-type': 'text/plain' }, 'Accepted'),
  'answers a notification with a response that has no id': acknowledges(200, JSON_TYPE, '{"jsonrpc":"2.0","id":null}'),
  'never answers a notification': on('notifications/initialized', () => true),
  'writes no space after "data:"': streams((text) => `id:1\nevent:message\ndata:${text}\n\n`),
  'sends empty events as pings': streams((text) => `data:\n\ndata: \n\ndata: ${text}\n\n`),
  'ends its stream with no blank line': streams((text) => `data: ${text}`),
  'sends no blank line and keeps its stream open': streams((text) => `data: ${text}\n`, 'write'),
  'sends no line end and keeps its stream open': streams((text) => `data: ${text}`, 'write'),
  'sends JSON heartbeats on its GET stream': on(
    'GET',
    (response) => void response.writeHead(200, STREAM).write('data: {"type":"heartbeat"}\n\n'),
  ),
  'answers GET with 406': on('GET', (response) => response.writeHead(406).end()),
  'answers GET with a body shorter than it announced': on('GET', (response) =>
    response.writeHead(405, { 'content-length': 9, connection: 'close' }).end('No.'),
  ),
  'refuses a charset in Content-Type': ({ request, response }) =>
    request.method === 'POST' &&
    request.headers['content-type'] !== 'application/json' &&
    response.writeHead(400).end(),
  'redirects to its path with a slash': ({ request, response }) =>
    request.url === '/mcp' && response.writeHead(307, { location: `http://${request.headers.host}/mcp/` }).end(),
  'ends a list with a null cursor': returns('tools/list', {
    tools: [{ name: 'count', inputSchema: { type: 'object' } }],
    nextCursor: null,
  }),
  'lists a tool whose input is a bare anyOf': lists({ inputSchema: { anyOf: [{ type: 'object' }] } }),
  'lists a tool whose input names only its dialect': lists({
    inputSchema: { $schema: 'http://json-schema.org/draft-07/schema#' },
  }),
  'lists a tool whose input is a string': lists({ inputSchema: { type: 'string' } }),
  'lists a tool whose output schema is invalid deep inside': lists({
    inputSchema: { type: 'object' },
    outputSchema: { type: 'object', properties: { rows: { items: { properties: { type: 'string' } } } } },
  }),
  'returns structured content alone': returns('tools/call', { structuredContent: { a: 1 } }),
  'returns an array as structured content': returns('tools/call', { ...DONE, structuredContent: [1] }),
};

const error = (message) => JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message } });
const LOST_SESSIONS = {
  400: error('No such session here.'),
  401: error('Unauthorized: the session ID is not valid.'),
  404: '{"jsonrpc":"2.0","id":1}',
  410: '',
  503: error('The MCP session is unknown.'),
};

const servers = {};
const nameOf = (quirk) => `quirk-${Object.keys(QUIRKS).indexOf(quirk)}`;
let gateway;

/** Ends TLS in front of a server that does not know of it. */
function startTlsProxy(certificate, { port }) {
  const forward = (request, response) => {
    const { method, headers, url: path } = request;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)).flushHeaders();
    request.pipe(http.request({ host: '127.0.0.1', port, method, headers, path }, relay).on('error', () => {}));
  };
  return listen(https.createServer(certificate, forward));
}

beforeAll(async () => {
  for (const [quirk, intercept] of Object.entries(QUIRKS))
    servers[nameOf(quirk)] = await startNotebook('http', { intercept });
  for (const [status, body] of Object.entries(LOST_SESSIONS)) {
    const server = await startNotebook();
    server.intercept = ({ request: { headers }, response }) =>
      headers['mcp-session-id'] &&
      !server.sessions.has(headers['mcp-session-id']) &&
      response.writeHead(Number(status), JSON_TYPE).end(body);
    servers[`lost-${status}`] = server;
  }
  servers.unbound = await startNotebook('sse', { postTo: 'http://0.0.0.0:3001' });
  servers.moved = await startNotebook('http', {
    intercept: ({ response }) => response.writeHead(301, { location: 'https://wiki.test/mcp' }).end(),
  });
  const { ca, server } = makeCertificates();
  const { origin } = await startTlsProxy(server, servers[nameOf('redirects to its path with a slash')]);
  const mcpServers = Object.fromEntries(
    Object.entries(servers).map(([name, { entry }]) => [name, { ...entry, timeout: '8s' }]),
  );
  gateway = await startGateway({
    mcpServers: { ...mcpServers, downgrading: { url: `${origin}/mcp`, tls: { ca: ca.files.cert } } },
  });
});
afterAll(stopAll);

async function expectUsable(name) {
  const client = await connectLegacy(gateway.endpoint(name), { token: await gateway.token() });
  expect((await client.listTools()).tools.map((tool) => tool.name)).toContain('count');
  const { content, structuredContent, isError } = await client.callTool({ name: 'count' });
  expect([isError, content[0] ?? structuredContent]).toEqual([undefined, expect.any(Object)]);
}

describe.concurrent('the official client can use a server that', () => {
  test.each(Object.keys(QUIRKS))('%s', (quirk) => expectUsable(nameOf(quirk)));
  test('redirects from HTTPS to plain HTTP on its own host, and stays on HTTPS', () => expectUsable('downgrading'));
  test('names 0.0.0.0 in its SSE endpoint', () => expectUsable('unbound'));
});

test.each(Object.keys(LOST_SESSIONS))(
  'a server that answers a lost session with %s is given a new one',
  async (status) => {
    const server = servers[`lost-${status}`];
    const host = await gateway.host(`lost-${status}`);
    await host.call('count');
    server.sessions.clear();
    // A 503 does not show that the call did not run, so it is not sent again.
    if (status === '503') expect((await host.call('count')).error).toBeDefined();
    const reply = await host.call('count');
    const sent = server.requests.map(({ verb, method }) => method ?? verb);
    expect([said(reply).count, server.received('count').length], `${reply.text} after ${sent}`).toEqual([1, 2]);
  },
);

test('a server that has moved is named at once, with the likely cause', async () => {
  expect((await (await gateway.host('moved')).call('count')).error.message).toMatch(/"moved".*HTTP 301.*"url"/);
});
