import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { said, startNotebook, stdioNotebook } from '../../support/notebooks.js';

const servers = {};
let gateway;

beforeAll(async () => {
  for (const name of ['sessions', 'logs', 'no-stream', 'tasks']) servers[name] = await startNotebook();
  servers['no-stream'].intercept = ({ request, response }) => request.method === 'GET' && response.writeHead(404).end();
  servers.tasks.intercept = ({ message, response }) => {
    const capabilities = { tools: {}, tasks: { requests: { tools: { call: {} } } } };
    const result = { protocolVersion: '2025-11-25', capabilities, serverInfo: { name: 'tasks', version: '1' } };
    const reply = JSON.stringify({ jsonrpc: '2.0', id: message?.id, result });
    return (
      message?.method === 'initialize' && response.writeHead(200, { 'content-type': 'application/json' }).end(reply)
    );
  };
  servers.tasks.sessionless = true;
  servers.sessionless = await startNotebook('http', { sessionless: true });
  servers.stdio = stdioNotebook();
  const mcpServers = Object.fromEntries(Object.entries(servers).map(([name, { entry }]) => [name, entry]));
  gateway = await startGateway({ mcpServers });
});
afterAll(stopAll);

const count = async (name) => said(await (await gateway.host(name)).call('count')).count;

test.each(['sessions', 'sessionless', 'no-stream', 'tasks'])(
  'a first call makes at most five requests, detection included: %s',
  async (name) => {
    expect(await count(name)).toBe(1);
    const sent = servers[name].requests.map(({ verb, method }) => method ?? verb);
    expect(sent.length, sent.join()).toBeLessThanOrEqual(5);
  },
);

test('a first call starts at most two processes, detection included', async () => {
  expect(await count('stdio')).toBe(1);
  expect(servers.stdio.received('started').length).toBeLessThanOrEqual(2);
});

test('a server is sent a log level only once a legacy host has set one, and its lines arrive either way', async () => {
  const host = await LegacyHost.connect(gateway.endpoint('logs'), { token: await gateway.token() });
  const seen = async () => [
    (await host.call('log')).notifications.length,
    servers.logs.received('logging/setLevel').length,
  ];
  expect(await seen()).toEqual([2, 0]);
  await host.request('logging/setLevel', { level: 'warning' });
  expect(await seen()).toEqual([1, 1]);
});
