import { afterAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { startGateway } from '../support/gateway.js';
import { LegacyHost } from '../support/legacy-host.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { startNotebook } from '../support/notebooks.js';
import { hasRedis } from '../support/redis.js';
import { startToolbox } from '../support/toolbox.js';

const TOOLS_CHANGED = 'notifications/tools/list_changed';
const names = ({ result }) => result.tools.map(({ name }) => name);
const entriesOf = (servers) => Object.fromEntries(Object.entries(servers).map(([name, { url }]) => [name, { url }]));
const told = (stream) => stream.messages.filter(({ method }) => method === TOOLS_CHANGED).length;

async function connect(gateway, user, endpoint) {
  const host = await LegacyHost.connect(gateway.endpoint(endpoint), { token: await gateway.token(user) });
  return Object.assign(host, { stream: await host.listen() });
}

afterAll(stopAll);

describe('many legacy hosts before legacy servers with sessions', () => {
  const people = Array.from({ length: 40 }, (_, i) => `user-${i}`);

  test('share one session, one stream and one list of each server, and a change costs one list of that server', async () => {
    const [wiki, crm] = await Promise.all([startToolbox(), startToolbox()]);
    const gateway = await startGateway({ mcpServers: entriesOf({ wiki, crm }) });
    const hosts = await Promise.all(people.map((user) => connect(gateway, user)));
    const listAll = () => Promise.all(hosts.map(async (host) => names(await host.request('tools/list'))));
    for (const listed of await listAll()) expect(listed).toEqual(expect.arrayContaining(['wiki__grow', 'crm__grow']));
    for (const server of [wiki, crm]) expect(server.requests.length).toBeLessThanOrEqual(10);

    await expect.poll(() => [wiki, crm].map((server) => server.streams.size)).toEqual([1, 1]);
    await listAll();
    const lists = () => [wiki, crm].map((server) => server.requests.filter((method) => method === 'tools/list').length);
    const [ofWiki, ofCrm] = lists();
    wiki.announce('new');
    await expect.poll(() => hosts.every(({ stream }) => told(stream) > 0)).toBe(true);
    await expect.poll(async () => (await listAll()).every((listed) => listed.includes('wiki__new'))).toBe(true);
    expect(lists()).toEqual([ofWiki + 1, ofCrm]);
  });

  test.skipIf(!hasRedis)('cost the store no more for more servers', async () => {
    const toolbox = await startToolbox();
    const mcpServers = Object.fromEntries(people.map((_, i) => [`s${i}`, { url: `${toolbox.url}?${i}` }]));
    const cluster = await startCluster({ mcpServers }, { replicas: 1 });
    const visit = async (user) => (await connect(cluster, user)).request('tools/list');
    const reads = async () => {
      const stats = await cluster.redis.command('info', 'commandstats');
      return [...stats.matchAll(/cmdstat_(?:get|hgetall):calls=(\d+)/g)].reduce(
        (sum, [, calls]) => sum + Number(calls),
        0,
      );
    };
    await visit('first');
    const before = await reads();
    await Promise.all(people.slice(0, 10).map(visit));
    expect((await reads()) - before).toBeLessThan(10 * 15);
  });
});

describe('a server that is ill', () => {
  test('keeps its tools listed while it hangs or is down, and hosts are told what changed once it is back', async () => {
    const [wiki, ill] = await Promise.all([startMockServer(), startMockServer({ capabilities: { tools: {} } })]);
    const gateway = await startGateway({ mcpServers: entriesOf({ wiki, ill }), bounds: { mergedList: '1h' } });
    const first = await connect(gateway, 'user-a');
    await first.request('tools/list');

    ill.on['*'] = () => {};
    const [asked] = [ill.requests.length];
    for (const user of ['user-b', 'user-c', 'user-d']) {
      const host = await connect(gateway, user);
      expect(names(await host.request('tools/list'))).toEqual(['wiki__echo', 'ill__echo']);
    }
    const waiting = ill.requests.slice(asked);
    expect(waiting.map(({ method }) => method)).toEqual(['server/discover', 'tools/list']);

    waiting[1].reply({ tools: [tool('back')] });
    await expect.poll(() => told(first.stream)).toBe(1);
    await ill.stop();
    expect(names(await first.request('tools/list'))).toEqual(['wiki__echo', 'ill__back']);
    expect((await first.call('ill__back')).error.message).toMatch(/"ill" cannot be reached|keeps failing/);
  });

  test('leaves no host with an older list, however soon it changes again', async () => {
    const slow = await startMockServer({ capabilities: { tools: {} } });
    const gateway = await startGateway({ mcpServers: entriesOf({ slow }), bounds: { mergedList: '1h' } });
    const host = await connect(gateway, 'user-a');
    await host.request('tools/list');
    slow.on['tools/list'] = () => {};

    for (const [changes, [older, newer]] of [
      ['echo', 'second'],
      ['second', 'third'],
    ].entries()) {
      expect(names(await host.request('tools/list'))).toEqual([`slow__${older}`]);
      await expect.poll(() => slow.received('tools/list')).toHaveLength(changes + 2);
      slow
        .received('tools/list')
        .at(-1)
        .reply({ tools: [tool(newer)] });
      await expect.poll(() => told(host.stream)).toBe(changes + 1);
    }
  });

  test('that has never answered is waited for once, and then left out of lists and of looking for a name', async () => {
    const [wiki, hung] = await Promise.all([startMockServer(), startMockServer({ on: { '*': () => {} } })]);
    const mcpServers = { wiki: { url: wiki.url }, hung: { url: hung.url, protocol: 'modern' } };
    const gateway = await startGateway({ mcpServers, bounds: { mergedList: '2s' } });
    const host = await gateway.host();
    expect(names(await host.request('tools/list'))).toEqual(['wiki__echo']);

    // Were each of these to wait, they would outlast the test.
    for (let i = 0; i < 20; i++) {
      expect(names(await host.request('tools/list'))).toEqual(['wiki__echo']);
      expect((await host.call('unknown')).error.message).toContain('did not answer (hung)');
    }
  });

  test("is probed by the gateway while its breaker is open, and no person's call finds out", async () => {
    const server = await startMockServer({ on: { '*': (x) => x.response.writeHead(503).end() } });
    const gateway = await startGateway({ mcpServers: { ill: { url: server.url, protocol: 'modern' } } });
    for (let i = 0; i < 5; i++) await (await gateway.host('ill', { user: `user-${i}` })).call('echo');
    const host = await gateway.host('ill');
    const probes = () => server.received('server/discover').length;
    const sent = server.received('echo').length;
    const refused = async () => expect((await host.call('echo')).error.message).toMatch(/keeps failing.*HTTP 503/);
    await expect.poll(() => refused().then(probes)).toBeGreaterThan(1);
    expect(server.received('echo')).toHaveLength(sent);

    delete server.on['*'];
    await expect.poll(() => gateway.metric('portico_server_up')).toBe(1);
    expect((await host.call('echo')).result.content).toHaveLength(1);
  });
});

test('a call waits for no list unless policy needs the definition', async () => {
  const slow = await startMockServer({ on: { 'tools/list': () => {} } });
  const gateway = await startGateway({ mcpServers: entriesOf({ slow }), bounds: { mergedList: '1h' } });
  for (const host of [await gateway.host(), await connect(gateway, 'user-a')]) {
    expect((await host.call('slow__echo')).result.content).toHaveLength(1);
  }
});

test('a server in a group is asked only for the lists that it has declared', async () => {
  const [legacy, modern] = await Promise.all([startToolbox(), startMockServer({ capabilities: { prompts: {} } })]);
  const host = await (await startGateway({ mcpServers: entriesOf({ legacy, modern }) })).host();
  for (const method of ['resources/list', 'resources/templates/list', 'tools/list']) await host.request(method);
  await host.request('resources/read', { uri: 'doc://bare' });
  expect(legacy.requests.filter((method) => method.endsWith('/list'))).toEqual(['tools/list']);
  expect(modern.requests.filter(({ method }) => method.endsWith('/list'))).toEqual([]);
});

test.each([
  ['never advances', () => ({ tools: [tool('one')], nextCursor: 'same' }), 'repeat'],
  ['is new each time, and ignored', () => ({ tools: [tool('one')], nextCursor: String(Math.random()) }), 'repeat'],
  ['is refused', (x) => (x.params.cursor ? x.fail(-32602, 'No.') : { tools: [tool('one')], nextCursor: '2' }), 'No.'],
])('what a server listed is served, and the fault reported, when its cursor %s', async (_, handler, reason) => {
  const server = await startMockServer({ on: { 'tools/list': handler } });
  const gateway = await startGateway({ mcpServers: entriesOf({ server }) });
  expect(names(await (await gateway.host()).request('tools/list'))).toEqual(['server__one']);
  expect((await gateway.admin('/api/servers/server')).json.withheld).toEqual([
    { name: 'The rest of tools/list', reason: expect.stringContaining(reason) },
  ]);
});

test('a notification for three servers counts once against a limit', async () => {
  const notebook = await startNotebook();
  const mcpServers = { a: notebook.entry, b: notebook.entry, c: notebook.entry };
  const gateway = await startGateway({ mcpServers, limits: [{ max: 5, window: '1d' }] });
  const host = await LegacyHost.connect(gateway.endpoint(), { token: await gateway.token() });
  for (let i = 0; i < 3; i++) await host.notify('notifications/custom');
  expect([(await host.call('a__count')).status, (await host.call('a__count')).status]).toEqual([200, 429]);
});

test("the audit record of a refused call on /mcp has the server's own names", async () => {
  const server = await startMockServer({ tools: [tool('echo'), tool('wipe')] });
  const rules = [
    { server: 'hr', action: 'deny' },
    { tool: 'wipe', action: 'deny' },
    { server: '*', action: 'allow' },
  ];
  const gateway = await startGateway({ mcpServers: entriesOf({ hr: server, wiki: server }), rules });
  const host = await gateway.host();
  for (const name of ['hr__echo', 'wiki__wipe']) await host.call(name);
  await expect
    .poll(() => gateway.audit.filter(({ decision }) => decision === 'deny').map(({ server, name }) => [server, name]))
    .toEqual([
      ['hr', 'echo'],
      ['wiki', 'wipe'],
    ]);
});

test('a stream of list changes alone outlives its token, and ends when its caller is revoked', async () => {
  const server = await startMockServer();
  const gateway = await startGateway({ mcpServers: entriesOf({ server }) });
  const token = (await gateway.cli('token', '--user', 'user-a', '--ttl', '3s')).stdout.trim();
  const host = await gateway.host('server', { token });
  const [stream, withContent] = await Promise.all(
    [{}, { resourceSubscriptions: ['doc://a'] }].map((more) => host.listen({ toolsListChanged: true, ...more })),
  );
  await withContent.finished;
  for (const each of server.received('subscriptions/listen')) if (!each.cancelled) each.notify(TOOLS_CHANGED, {});
  await expect.poll(() => told(stream)).toBe(1);
  await gateway.admin('/api/revocations', { body: { subject: 'user-a' } });
  expect((await stream.finished).broken).toBe(false);
});

test('past what a replica can hold, new streams get 503, and calls go on', async () => {
  const server = await startMockServer();
  const gateway = await startGateway({ mcpServers: entriesOf({ server }), bounds: { streams: 2 } });
  const hosts = [];
  for (const user of ['user-a', 'user-b', 'user-c']) hosts.push(await connect(gateway, user));
  expect(hosts.map(({ stream }) => stream.status)).toEqual([200, 200, 503]);
  expect((await (await gateway.host()).listen({ toolsListChanged: true })).status).toBe(503);
  expect((await hosts[2].call('server__echo')).result.content).toHaveLength(1);
  hosts[0].stream.close();
  await expect.poll(async () => (await hosts[2].listen()).status).toBe(200);
});
