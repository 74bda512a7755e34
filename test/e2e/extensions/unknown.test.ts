import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer } from '../../support/mock-server.js';
import { headerValue } from '../../support/modern-host.js';

let server, gateway, host;

beforeAll(async () => {
  const on = { 'boards/open': ({ headers }) => ({ name: headers['mcp-name'], region: headers['mcp-param-region'] }) };
  server = await startMockServer({ on });
  gateway = await startGateway({ history: false, mcpServers: { boards: { url: server.url } } });
  host = await gateway.host('boards');
});
afterAll(stopAll);

const open = (params, name, more) => host.request('boards/open', params, { headers: { 'mcp-name': name, ...more } });

test('a method of an unknown extension reaches its server with the headers that the host sent', async () => {
  const { result } = await open({ name: 'plans' }, 'plans', { 'mcp-param-region': 'eu' });
  expect(result).toMatchObject({ name: 'plans', region: 'eu' });
  expect((await open({ board: 'Pläne' }, headerValue('Pläne'))).result.name).toBe(headerValue('Pläne'));
  expect((await open({ name: 'plans' }, undefined)).result.name).toBeUndefined();
});

test.each([[{ name: 'plans' }], [{ name: 'plans', note: 'salaries' }], [{}]])(
  'a name header that disagrees with %j is refused',
  async (params) => {
    const before = server.received('boards/open').length;
    expect(await open(params, 'salaries')).toMatchObject({ status: 400, error: { code: -32020 } });
    expect(server.received('boards/open')).toHaveLength(before);
  },
);

test('a parameter header that disagrees with the parameter of its name is refused', async () => {
  const headers = { 'mcp-param-region': 'eu' };
  expect((await open({ region: 'eu' }, undefined, headers)).result.region).toBe('eu');
  expect((await open({ region: 'us' }, undefined, headers)).error.code).toBe(-32020);
  expect((await open({ arguments: { region: 'us' } }, undefined, headers)).error.code).toBe(-32020);
});

test("a legacy host's request gets the name header that it cannot send", async () => {
  const legacy = new LegacyHost(gateway.endpoint('boards'), { token: await gateway.token() });
  await legacy.initialize();
  expect((await legacy.request('boards/open', { name: 'plans' })).result.name).toBe('plans');
});

test.each(['Events/Subscribe', 'events/replay', 'tasks/list'])(
  '%s, which could carry a handle, is not passed on',
  async (method) => {
    expect((await host.request(method, { name: 'x' })).error.code).toBe(-32601);
    expect(server.received(method)).toEqual([]);
  },
);
