import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { keeper } from '../support/keeper.js';
import { LegacyHost } from '../support/legacy-host.js';
import { said, startNotebook, stdioNotebook } from '../support/notebooks.js';
import { hasRedis } from '../support/redis.js';

const isTold = ({ result }) => result.content.some(({ text }) => text.includes('was replaced'));
const REPLACED = 'portico_server_sessions_replaced_total';
let cluster, web;

beforeAll(async () => {
  web = await startNotebook();
  const mcpServers = {
    crowded: keeper(),
    hasty: { ...keeper(), timeout: '3s' },
    crashing: { ...stdioNotebook().entry, protocol: 'legacy' },
    web: web.entry,
  };
  cluster = await startCluster({ mcpServers, bounds: { processes: 2 } }, { embedded: !hasRedis });
});
afterAll(stopAll);

const hostsOf = (server, count, on = cluster) =>
  Promise.all(Array.from({ length: count }, (_, index) => on.host(server, { user: `user-${index}` })));

describe('more callers than processes', () => {
  test('all get their turn, and each then finds their value or is told that it is gone', async () => {
    const hosts = await hostsOf('crowded', 8);
    const stored = await Promise.all(hosts.map((host, value) => host.call('remember', { value, ms: 200 })));
    expect(stored.map(said)).toEqual([...hosts.keys()]);
    expect(stored.some(isTold)).toBe(false);

    const read = await Promise.all(hosts.map((host) => host.call('recall')));
    expect(read.map(said)).toEqual(read.map((reply, value) => (isTold(reply) ? null : value)));
    const told = read.filter(isTold).length;
    expect(told).toBeGreaterThanOrEqual(4);
    expect(await cluster.metric(REPLACED, { server: 'crowded' })).toBe(told);
    await expect.poll(() => cluster.logs.filter(({ msg }) => msg?.includes('was replaced'))).toHaveLength(told);
  });

  test("wait without using up the server's timeout, or opening its breaker", async () => {
    const hosts = await hostsOf('hasty', 9, cluster.replicas[0]);
    const replies = await Promise.all(hosts.map((host, value) => host.call('remember', { value, ms: 800 })));
    expect(replies.map(said)).toEqual([...hosts.keys()]);
  });
});

test('a caller whose process crashed is told once', async () => {
  const host = await cluster.host('crashing');
  await host.call('count');
  await host.call('crash');
  const replies = [await host.call('count'), await host.call('count'), await host.call('count')];
  expect(replies.map(isTold)).toEqual([true, false, false]);
});

test('a host whose HTTP session the server forgot is told once, on any replica, and a new host is not', async () => {
  const connect = async () => LegacyHost.connect(cluster.endpoint('web'), { token: await cluster.token() });
  const host = await connect();
  expect([await host.call('count'), await host.call('count')].map(isTold)).toEqual([false, false]);
  web.sessions.clear();
  const replies = [await host.call('count'), await host.call('count'), await host.call('count')];
  expect(replies.map((reply) => [said(reply).count, isTold(reply)])).toEqual([
    [1, true],
    [2, false],
    [3, false],
  ]);
  expect(isTold(await (await connect()).call('count'))).toBe(false);
});

test.skipIf(!hasRedis)(
  "a relayed call's progress keeps its order, and takes a few round trips through Redis",
  async () => {
    const [holder, other] = await Promise.all(cluster.replicas.map((replica) => replica.host('crowded')));
    await holder.call('recall');
    await other.call('recall');
    const published = () => cluster.metric('portico_redis_commands_total', { command: 'publish' });
    const before = await published();
    const params = { name: 'progress', arguments: { notes: 200 }, _meta: { progressToken: 'p' } };
    const { messages } = await other.request('tools/call', params);
    expect(messages.map((message) => message.params?.progress)).toEqual([
      ...Array.from({ length: 200 }, (_, n) => n + 1),
      undefined,
    ]);
    expect((await published()) - before).toBeLessThan(200);
  },
);
