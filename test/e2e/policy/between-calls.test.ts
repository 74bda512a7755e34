import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer } from '../../support/mock-server.js';
import { startNotebook } from '../../support/notebooks.js';
import { startWithIssuer } from './signed-in.js';

let wiki, notebook, guard, gateway, mcpServers;

const connect = async (endpoint, sub) =>
  LegacyHost.connect(gateway.endpoint(endpoint), {
    token: await gateway.tokenWith({ sub }),
    capabilities: { elicitation: {} },
  });

beforeAll(async () => {
  const read = ({ params: { uri } }) => ({ contents: [{ uri, text: 'a' }], ttlMs: 60_000, cacheScope: 'public' });
  [wiki, notebook, guard] = await Promise.all([
    startMockServer({ on: { 'resources/read': read } }),
    startNotebook(),
    startMockServer(),
  ]);
  guard.on['*'] = (x) => x.end(x.text.includes('secret') ? { action: 'block' } : { action: 'allow' });
  mcpServers = { wiki: { url: wiki.url }, notes: { url: notebook.url } };
  gateway = await startWithIssuer({ mcpServers: { wiki: mcpServers.wiki } });
});
afterAll(stopAll);

test('a stream that was open before a server and its guard were added goes through that guard', async () => {
  const host = await connect(undefined, 'user-a');
  const stream = await host.listen();
  await gateway.change({ mcpServers, guards: [{ url: guard.url, server: 'notes', on: ['result'] }] });
  await host.call('notes__count');
  const heard = () => {
    for (const session of notebook.sessions.values()) {
      for (const data of ['secret', 'plain'])
        session.send({ method: 'notifications/message', params: { level: 'info', data } });
    }
    return stream.messages.map(({ params }) => params?.data);
  };
  await expect.poll(heard, { interval: 250 }).toContain('plain');
  expect(heard()).not.toContain('secret');
  stream.close();
});

test('a result that a guard has seen is private, since the guard knows who asked', async () => {
  const host = await gateway.hostWith('wiki', { sub: 'user-a' });
  const scope = async () => (await host.request('resources/read', { uri: 'doc://a' })).result.cacheScope;
  expect(await scope()).toBe('public');
  await gateway.change({ guards: [{ url: guard.url, on: ['result'] }] });
  expect(await scope()).toBe('private');
});

test('under rules, a filter field that they cannot judge does not reach the server', async () => {
  await gateway.change({ mcpServers, rules: [{ tool: '*', action: 'allow' }] });
  const host = await gateway.hostWith('wiki', { sub: 'user-a' });
  const stream = await host.listen({ toolsListChanged: true, everyResource: true });
  expect((await stream.next()).params.notifications).toEqual({ toolsListChanged: true });
  stream.close();
});

test('under rules that name only tools, a server still hears that its question will get no answer', async () => {
  const host = await connect('notes', 'user-b');
  const reply = await host.open('tools/call', { name: 'interview', arguments: {} });
  await reply.next();
  reply.close();
  await expect.poll(() => notebook.received('notifications/cancelled')).toHaveLength(1);
});

test("a session's own notifications count against limits", async () => {
  await gateway.change({
    mcpServers,
    rules: [{ server: '*', action: 'allow' }],
    limits: [{ server: 'notes', max: 5, window: '1d' }],
  });
  const host = await connect('notes', 'user-c');
  await host.call('count');
  for (let i = 0; i < 10; i++) await host.notify('notifications/custom');
  expect((await host.call('count')).status).toBe(429);
});
