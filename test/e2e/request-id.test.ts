import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { LegacyHost } from '../support/legacy-host.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';
import { startNotebook } from '../support/notebooks.js';
import { freePort, LOOPBACK } from '../support/ports.js';
import { until } from '../support/until.js';

let mock, gateway, config;
const idOf = (reply) => reply.headers['x-request-id'];
const textOf = ({ error, result }) => error?.message ?? result.content[0].text;
const stored = (reply, at = gateway) =>
  until(async () => (await at.admin(`/api/calls?requestId=${idOf(reply)}`)).json.calls?.[0]);

beforeAll(async () => {
  const on = {
    refuses: () => ({ ...textResult('No page "secret plan".'), isError: true }),
    fails: (exchange) => exchange.fail(-32603, 'No table "secret plan".'),
  };
  mock = await startMockServer({ on, tools: ['echo', 'wipe', 'refuses', 'fails'].map((name) => tool(name)) });
  config = {
    mcpServers: { wiki: { url: mock.url }, gone: { url: `http://${LOOPBACK}:${await freePort()}/mcp` } },
    rules: [
      { name: 'no-wiping', tool: 'echo', when: 'has(args.all)', action: 'deny' },
      { server: '*', action: 'allow' },
    ],
  };
  gateway = await startGateway(config);
});
afterAll(stopAll);

async function hostOf(era, server) {
  if (era === 'modern') return gateway.host(server);
  const host = new LegacyHost(gateway.endpoint(server), { token: await gateway.token() });
  await host.initialize();
  return host;
}

test.each(['modern', 'legacy'])("a %s host's error has the id, which finds the call and its rule", async (era) => {
  const host = await hostOf(era, 'wiki');
  const denied = await host.request('tools/call', { name: 'echo', arguments: { all: true } });
  expect(denied.result.content.at(-1).text).toBe(`Request id: ${idOf(denied)}`);
  expect(await stored(denied)).toMatchObject({ name: 'echo', rule: 'no-wiping', host: expect.any(String) });
});

test('the id of a failure finds its cause, and the log line about it', async () => {
  const reply = await (await gateway.host('gone')).request('tools/list');
  expect(textOf(reply)).toContain(idOf(reply));
  expect((await stored(reply)).cause).toContain('ECONNREFUSED');
  await until(() => gateway.logs.find(({ level, requestId }) => level === 'warn' && requestId === idOf(reply)));
});

test('a refusal before the body is read has the id too', async () => {
  const reply = await (await gateway.host('wiki', { token: 'wrong' })).call('echo');
  expect([reply.status, textOf(reply)]).toEqual([401, expect.stringContaining(idOf(reply))]);
});

test("the server gets the gateway's id, never one that the host chose", async () => {
  const reply = await (await gateway.host('wiki')).call('echo', {}, { headers: { 'x-request-id': 'chosen' } });
  expect(idOf(reply)).toMatch(/^[\da-f]{32}$/);
  expect(mock.received('echo').at(-1).headers['x-request-id']).toBe(idOf(reply));
});

test("a server's error passes unchanged, and its text is kept only on request", async () => {
  const keeping = await startGateway({ ...config, log: { errors: true } });
  for (const name of ['refuses', 'fails']) {
    const reply = await (await gateway.host('wiki')).call(name);
    expect(textOf(reply)).toMatch(/"secret plan"\.$/);
    expect(JSON.stringify([await stored(reply), gateway.logs])).not.toContain('secret plan');
    const kept = await (await keeping.host('wiki')).call(name);
    expect((await stored(kept, keeping)).errorText).toBe(textOf(kept));
  }
});

test.each(['http', 'sse'])('a legacy server gets the id over %s', async (transport) => {
  const notebook = await startNotebook(transport);
  let sent;
  notebook.intercept = ({ request, message }) => {
    if (message?.method === 'tools/call') sent = request.headers['x-request-id'];
  };
  await gateway.admin(`/api/servers/${transport}`, { method: 'PUT', body: { url: notebook.url, type: transport } });
  const host = await gateway.host(transport);
  const reply = await host.call((await host.request('tools/list')).result.tools[0].name);
  expect(sent).toBe(idOf(reply));
});
