import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, tool } from '../support/mock-server.js';

const MINUTE = { ttlMs: 60_000, cacheScope: 'public' };
const locate = (header) =>
  tool('locate', { inputSchema: { type: 'object', properties: { at: { type: 'string', 'x-mcp-header': header } } } });

const mocks = {};
let gateway;

beforeAll(async () => {
  for (const name of ['maps', 'strict', 'bare', 'metered', 'own', 'busy']) mocks[name] = await startMockServer();
  const mcpServers = Object.fromEntries(Object.entries(mocks).map(([name, { url }]) => [name, { url }]));
  Object.assign(mcpServers.own, { auth: { type: 'identity' } });
  gateway = await startGateway({
    mcpServers,
    groups: { few: { servers: ['bare'] }, finder: { servers: ['own'], search: true } },
    limits: [{ server: ['strict', 'metered'], tool: 'echo', max: 1000, window: '1m' }],
  });
});
afterAll(stopAll);

test("one caller's wrong headers leave the cached list alone, and a changed schema does not", async () => {
  const { maps } = mocks;
  maps.capabilities = { tools: {} };
  maps.tools = [locate('Region')];
  maps.on['tools/list'] = () => ({ tools: maps.tools, ...MINUTE });
  const [host, other] = await Promise.all([gateway.host('maps'), gateway.host('maps', { user: 'user-b' })]);
  const list = async () => (await other.request('tools/list', {}, { capabilities: { roots: {} } })).result.tools;
  await list();
  expect((await host.call('locate', { at: 'eu' })).error.code).toBe(-32020);
  const asked = maps.received('tools/list').length;
  await list();
  expect(maps.received('tools/list')).toHaveLength(asked);

  maps.tools = [locate('Zone')];
  expect((await host.call('locate', { at: 'eu' }, { headers: { 'mcp-param-zone': 'eu' } })).error).toBeUndefined();
  expect(await list()).toEqual(maps.tools);
});

test('refused calls have only so many lists fetched, while admitted calls and other callers go on', async () => {
  const [host, other] = await Promise.all([gateway.host('strict'), gateway.host('strict', { user: 'user-b' })]);
  const asNewHost = (n) => ({ capabilities: { experimental: { [n]: {} } } });
  for (let n = 0; n < 60; n++) expect((await host.call('echo', {}, asNewHost(n))).status).toBe(200);

  let n = 60;
  const refused = async () => (await host.call('nothing', {}, asNewHost(n++))).status;
  await expect.poll(refused, { interval: 1 }).toBe(429);
  const asked = mocks.strict.received('tools/list').length;
  expect(asked).toBeGreaterThanOrEqual(110);
  expect(asked).toBeLessThan(n);
  expect((await other.call('echo', {}, asNewHost(n))).status).toBe(200);
});

test('a subscription to many bare URIs asks each server for its lists once, even if it has none', async () => {
  mocks.bare.capabilities = { resources: {} };
  const host = await gateway.host('few');
  const stream = await host.listen({ resourceSubscriptions: Array.from({ length: 200 }, (_, n) => `doc://${n}`) });
  expect((await stream.next()).params.notifications).toEqual({});
  stream.close();
  expect((await host.request('resources/read', { uri: 'doc://1' })).error.code).toBe(-32602);
  expect(mocks.bare.received('resources/list')).toHaveLength(1);
});

test('another spelling does not get a tool past its limit', async () => {
  const host = await gateway.host('metered');
  expect((await host.call('Echo')).error.code).toBe(-32602);
  expect(mocks.metered.received('Echo')).toEqual([]);
});

test("search does not show one token a list that is private to the same person's other token", async () => {
  const { own } = mocks;
  own.on['tools/list'] = () => ({ tools: own.tools, ttlMs: 60_000, cacheScope: 'private' });
  const search = async (scope) => {
    const host = await gateway.host('finder', { scopes: [scope] });
    return (await host.call('search_tools', { query: 'payroll' })).result.structuredContent.tools;
  };
  own.tools = [tool('payroll')];
  expect(await search('wide')).toHaveLength(1);
  own.tools = [];
  expect(await search('narrow')).toEqual([]);
});

test('a prompt that its server has listed is named in metrics, and an invented one is not', async () => {
  const { busy } = mocks;
  busy.on['prompts/list'] = () => ({ prompts: [{ name: 'weekly_brief' }] });
  busy.on['prompts/get'] = () => ({ messages: [] });
  const host = await gateway.host('busy');
  await host.request('prompts/list');
  for (const name of ['invented', 'weekly_brief']) await host.request('prompts/get', { name });
  await expect.poll(() => gateway.metrics()).toContain('weekly_brief');
  expect(await gateway.metrics()).not.toContain('invented');
});
