import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer } from '../../support/mock-server.js';
import { asModern, said, startNotebook, stdioNotebook } from '../../support/notebooks.js';
import { hasRedis } from '../../support/redis.js';

const refuse = (response, status, error, id) =>
  response
    .writeHead(status, error && { 'content-type': 'application/json' })
    .end(error && JSON.stringify({ jsonrpc: '2.0', id, error }));
const on = (method, action) => (exchange) =>
  (exchange.message?.method ?? exchange.request.method) === method && action(exchange.response, exchange.message);
const NOT_FOUND = { code: -32601, message: 'No such method.' };

/** Servers that work for a host, and refuse something that only the gateway sends. */
const PICKY = {
  'ping-404': { sessionless: true, intercept: on('ping', (response) => refuse(response, 404)) },
  'ping-404-session': { intercept: on('ping', (response) => refuse(response, 404)) },
  'ping-500': { intercept: on('ping', (response) => refuse(response, 500)) },
  'ping-ignored': { intercept: on('ping', () => true) },
  'discover-403': { intercept: on('server/discover', (response) => refuse(response, 403)) },
  'discover-502': { intercept: on('server/discover', (response) => refuse(response, 502)) },
  'discover-crash': { intercept: on('server/discover', (response) => response.destroy()) },
  'level-404': { intercept: on('logging/setLevel', (response) => refuse(response, 404)) },
  'get-404': { intercept: on('GET', (response) => refuse(response, 404)) },
  'initialized-400': { intercept: on('notifications/initialized', (response) => refuse(response, 400)) },
  'old-version': {
    intercept: on(
      'initialize',
      (response, { id, params }) =>
        params.protocolVersion !== '2025-03-26' &&
        refuse(response, 200, { code: -32602, message: 'Unsupported protocol version' }, id),
    ),
  },
  firewall: {
    intercept: ({ request, response }) => !/^portico\//.test(request.headers['user-agent']) && refuse(response, 403),
  },
};

/** A balancer that gives each new client a cookie, and knows a session only together with it. */
function stickyBalancer() {
  const cookies = new Map();
  return ({ request, response }) => {
    const session = request.headers['mcp-session-id'] ?? request.url.split('?')[1];
    const { cookie = '' } = request.headers;
    if (!session) {
      response.setHeader('set-cookie', [`node=${randomUUID()}%2F; Path=/; HttpOnly`, 'old=1; Max-Age=0']);
      return cookie.includes('node=') && refuse(response, 500);
    }
    if (!cookies.has(session)) cookies.set(session, cookie);
    return (!/^team=a; node=[\w-]+%2F$/.test(cookie) || cookies.get(session) !== cookie) && refuse(response, 404);
  };
}

const servers = {};
let cluster, modern;

beforeAll(async () => {
  modern = await startMockServer();
  for (const [name, options] of Object.entries(PICKY)) servers[name] = await startNotebook('http', options);
  for (const transport of ['http', 'sse']) {
    servers[`sticky-${transport}`] = await startNotebook(transport, { intercept: stickyBalancer() });
    servers[`sticky-${transport}`].entry.headers = { Cookie: 'team=a' };
  }
  const setsCookie = ({ response }) => void response.setHeader('set-cookie', `visitor=${randomUUID()}`);
  servers.tracking = await startNotebook('http', { sessionless: true, intercept: setsCookie });
  servers.dual = await startNotebook('http', { intercept: asModern(modern) });
  servers['dual-sessionless'] = await startNotebook('http', { sessionless: true, intercept: asModern(modern) });
  for (const name of ['partial', 'cold', 'cold-legacy']) servers[name] = await startNotebook();
  servers['cold-sessionless'] = await startNotebook('http', { sessionless: true });
  servers['cold-stdio'] = stdioNotebook();
  const mcpServers = Object.fromEntries(Object.entries(servers).map(([name, { entry }]) => [name, entry]));
  cluster = await startCluster({ mcpServers }, { embedded: !hasRedis });
});
afterAll(stopAll);

const legacyHost = async (name, user) =>
  LegacyHost.connect(cluster.endpoint(name), { token: await cluster.token(user) });
async function counts(host, times) {
  const seen = [];
  while (seen.length < times) seen.push(said(await host.call('count')).count);
  return seen;
}

test.concurrent.each(Object.keys(PICKY))('a server that refuses only what the gateway adds works: %s', async (name) => {
  const host = await legacyHost(name);
  await host.request('logging/setLevel', { level: 'info' });
  const first = await counts(host, 2);
  const discoverer = await cluster.host(name);
  for (let each = 0; each < 4; each++) expect((await discoverer.request('server/discover')).result).toBeDefined();
  expect([...first, ...(await counts(host, 2))]).toEqual(PICKY[name].sessionless ? [1, 1, 1, 1] : [1, 2, 3, 4]);
});

test.each([
  ['no body', undefined],
  ['a JSON-RPC error', NOT_FOUND],
])('a 404 with %s for one method does not cost a caller their session', async (user, error) => {
  servers.partial.intercept = on('resources/read', (response, { id }) => refuse(response, 404, error, id));
  const host = await cluster.host('partial', { user });
  await counts(host, 1);
  await counts(host, 1);
  for (const _ of cluster.replicas)
    expect((await host.request('resources/read', { uri: 'test://a' })).error).toBeDefined();
  expect(await counts(host, 2)).toEqual([3, 4]);
});

describe("a load balancer's cookie", () => {
  test.each(['http', 'sse'])('goes back over %s from every replica, within its session only', async (transport) => {
    const name = `sticky-${transport}`;
    for (const user of ['user-a', 'user-b'])
      expect(await counts(await cluster.host(name, { user }), 4)).toEqual([1, 2, 3, 4]);
    const calls = servers[name].requests.filter(({ method }) => method === 'tools/call');
    expect(new Set(calls.map(({ headers }) => headers.cookie)).size).toBe(2);
  });

  test('is not kept where callers share a server that has no sessions', async () => {
    for (const user of ['user-a', 'user-b']) await counts(await cluster.host('tracking', { user }), 2);
    const calls = servers.tracking.requests.filter(({ method }) => method === 'tools/call');
    expect(calls.map(({ headers }) => headers.cookie)).toEqual(Array(4).fill(undefined));
  });
});

describe('a server of both eras', () => {
  test('gives a legacy host a session, with its own tools and capabilities, and a modern host none', async () => {
    const newer = await cluster.host('dual');
    const names = async (host) => (await host.request('tools/list')).result.tools.map(({ name }) => name);
    for (const _ of cluster.replicas) expect(await names(newer)).toEqual(['echo']);
    const older = await legacyHost('dual');
    expect(older.welcome.result.capabilities).toHaveProperty('logging');
    for (const _ of cluster.replicas) expect(await names(older)).toContain('count');
    expect(await counts(older, 4)).toEqual([1, 2, 3, 4]);
    expect(said(await newer.call('count', { modern: true }))).toEqual({ modern: true });

    const { session } = said(await older.call('count'));
    await older.end();
    await expect.poll(() => servers.dual.sessions.has(session)).toBe(false);
  });

  test('gives a legacy host a new session after a restart', async () => {
    const host = await legacyHost('dual');
    await counts(host, 2);
    servers.dual.sessions.clear();
    expect(await counts(host, 2)).toEqual([1, 2]);
  });

  test('is spoken to in the modern way if it issues no sessions', async () => {
    const host = await legacyHost('dual-sessionless');
    expect(said(await host.call('count', { modern: true }))).toEqual({ modern: true });
  });
});
