import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, tool } from '../support/mock-server.js';

let mock;
let gateway;

beforeAll(async () => {
  mock = await startMockServer({ tools: ['get', 'getSecrets', 'list', 'wipe'].map((name) => tool(name)) });
  gateway = await startGateway({
    mcpServers: {
      crm: { url: mock.url, include: ['get*'], exclude: ['getSecrets'] },
      wiki: { url: mock.url, exclude: ['wipe', ' Get*'] },
      none: { url: mock.url, include: [] },
    },
    groups: { finder: { servers: ['crm', 'wiki'], search: true } },
  });
});
afterAll(stopAll);

const listed = async (endpoint) =>
  (await (await gateway.host(endpoint)).request('tools/list')).result.tools.map(({ name }) => name);

test('include and exclude decide what every endpoint lists', async () => {
  expect(await Promise.all(['crm', 'wiki', 'none', ''].map(listed))).toEqual([
    ['get'],
    ['list'],
    [],
    ['crm__get', 'wiki__list'],
  ]);
});

test.each([
  ['wiki', 'wipe'],
  ['wiki', 'WIPE'],
  ['wiki', 'wipe '],
  ['crm', 'getsecrets'],
  ['none', 'get'],
  ['', 'wiki__wipe'],
  ['', 'wiki__Wipe'],
  ['', 'wipe'],
  ['finder', 'crm__getSecrets'],
])('on /mcp/%s, %j is refused and never reaches the server', async (endpoint, name) => {
  expect((await (await gateway.host(endpoint)).call(name)).error).toBeDefined();
  expect(mock.received('tools/call')).toEqual([]);
});

test('what is left can be called, and a server from the admin API can be narrowed too', async () => {
  await gateway.admin('/api/servers/added', { method: 'PUT', body: { url: mock.url, exclude: ['wipe'] } });
  const host = await gateway.host('added');
  expect([(await host.call('list')).error, (await host.call('wipe')).error.code]).toEqual([undefined, -32602]);
});
