// A server that does as little as it can. Over HTTP the query chooses how it behaves: `legacy`, `large`, `sse`,
// `tools=N`, `ttlMs=N`. `/notify` tells its listeners of a change.
// With the argument `stdio` it is a legacy stdio server.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { resultBytes } from './results.js';

const { PORT, LISTEN_CERT, LISTEN_KEY } = process.env;
const HELLO = {
  protocolVersion: '2025-11-25',
  capabilities: { tools: {} },
  serverInfo: { name: 'bench', version: '1' },
};
const LARGE_REQUEST = 10_000;

/** The pieces of the response to a message, or nothing for a notification. */
function answer({ id, method, params }, options) {
  if (id === undefined) return undefined;
  const head = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},`;
  if (method === 'initialize') return [head, `"result":${JSON.stringify(HELLO)}}`];
  if (method.startsWith('tools/') || (method === 'server/discover' && !options.legacy)) {
    return [`${head}"result":`, resultBytes(method, params, options), '}'];
  }
  return [head, '"error":{"code":-32601,"message":"Method not found"}}'];
}

const listeners = new Set();
const event = (method, params) => `data: ${JSON.stringify({ jsonrpc: '2.0', method, params })}\n\n`;

function subscribe({ id, params: { notifications } }, response) {
  const _meta = { 'io.modelcontextprotocol/subscriptionId': id };
  const notify = () => response.write(event('notifications/tools/list_changed', { _meta }));
  listeners.add(notify);
  response.on('close', () => listeners.delete(notify)).writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(event('notifications/subscriptions/acknowledged', { notifications, _meta }));
}

function serve(request, response) {
  if (request.url === '/notify') for (const notify of listeners) notify();
  if (request.method !== 'POST') return response.writeHead(405).end();
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const options = Object.fromEntries(new URLSearchParams(request.url.split('?')[1]));
    const large = Number(request.headers['content-length']) > LARGE_REQUEST;
    const message = large
      ? { id: 1, method: 'tools/call', params: { name: 'small' } }
      : JSON.parse(Buffer.concat(chunks));
    if (message.method === 'subscriptions/listen') return subscribe(message, response);
    const pieces = answer(message, options);
    if (!pieces) return response.writeHead(202).end();
    const streamed = options.sse || message.params?.name === 'streamed';
    const body = streamed ? ['event: message\ndata: ', ...pieces, '\n\n'] : pieces;
    if (message.method === 'initialize') response.setHeader('mcp-session-id', 'bench');
    if (!streamed)
      response.setHeader(
        'content-length',
        body.reduce((sum, piece) => sum + piece.length, 0),
      );
    response.writeHead(200, { 'content-type': streamed ? 'text/event-stream' : 'application/json' });
    for (const piece of body) response.write(piece);
    response.end();
  });
}

if (process.argv[2] === 'stdio') {
  let unsent = '';
  const flush = () => {
    process.stdout.write(unsent);
    unsent = '';
  };
  createInterface(process.stdin).on('line', (line) => {
    const pieces = answer(JSON.parse(line), { legacy: true });
    if (pieces && unsent === '') setImmediate(flush);
    if (pieces) unsent += `${pieces.join('')}\n`;
  });
} else {
  const tls = LISTEN_CERT && { cert: readFileSync(LISTEN_CERT), key: readFileSync(LISTEN_KEY) };
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  server.keepAliveTimeout = 600_000;
  server.listen(Number(PORT), '127.0.0.1');
}
