import { execFileSync, spawnSync } from 'node:child_process';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { startGateway } from '../support/gateway.js';
import { LegacyHost } from '../support/legacy-host.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { hasRedis, hasRedisProgram, startRedis } from '../support/redis.js';
import { startCluster as startRedisCluster } from '../support/redis-setups.js';
import { replica, SECRET } from '../support/state.js';

let mcpServers;
beforeAll(async () => {
  mcpServers = { wiki: { url: (await startMockServer({ tools: [tool('echo')] })).url } };
});
afterAll(stopAll);

/** Opens a session on the first replica, and uses it on each. */
async function expectNewSessionWorks(replicas, user) {
  const urls = replicas.map((replica) => replica.endpoint('wiki', replica.directUrl));
  const host = await LegacyHost.connect(urls[0], { token: await replicas[0].token(user) });
  for (const url of urls) {
    expect((await host.call('echo', {}, { url })).status).toBe(200);
    const stream = await host.listen({ url });
    expect(stream.status).toBe(200);
    expect((await host.call('echo', {}, { url })).status).toBe(200);
  }
}

async function expectReported(gateway, cause, full) {
  await expect.poll(() => gateway.metric('portico_store_up')).toBe(0);
  expect(await gateway.metric('portico_store_full')).toBe(Number(full));
  const reason = expect.stringMatching(cause);
  await expect.poll(() => gateway.logs).toContainEqual(expect.objectContaining({ level: 'error', reason }));
  expect((await gateway.admin('/api/gateway')).json.store).toMatchObject({ reachable: false, summary: reason });
}

describe.skipIf(!hasRedis)('a Redis that answers but takes no writes', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster({ mcpServers });
  });

  test.each([
    ['maxmemory', /OOM/, true],
    ['min-replicas-to-write', /NOREPLICAS/, false],
  ])('because of %s is an outage with a cause, which hosts live through', async (setting, cause, full) => {
    await cluster.redis.command('config', 'set', setting, '1');
    await expectNewSessionWorks(cluster.replicas, setting);
    for (const replica of cluster.replicas) await expectReported(replica, cause, full);
    const { stdout, stderr } = await cluster.cli('check').catch((failure) => failure);
    expect(stdout + stderr).toMatch(cause);

    await cluster.redis.command('config', 'set', setting, '0');
    await expect.poll(() => cluster.metric('portico_store_up')).toBe(2);
    await expectNewSessionWorks(cluster.replicas, setting);
  });
});

test.skipIf(spawnSync('prlimit').status !== 0)('a disk with no room is such an outage too', async () => {
  const gateway = await startGateway({ mcpServers, history: false });
  const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${gateway.process.child.pid}`, `--fsize=${bytes}:`]);
  limitFiles(0);
  await expectNewSessionWorks([gateway], 'user-a');
  await expectReported(gateway, /too large/, true);
  expect(gateway.logs.map(({ msg }) => msg)).not.toContain('A background task failed.');
  limitFiles('unlimited');
  await expect.poll(() => gateway.metric('portico_store_up')).toBe(1);
  await expectNewSessionWorks([gateway], 'user-a');
});

describe.skipIf(!hasRedisProgram)('a hosted Redis', () => {
  test('of version 6.0, without GETDEL, takes a single-use record once', async () => {
    const redis = await startRedis({ config: ['rename-command GETDEL ""'] });
    const { vault } = await replica({ redis: redis.url });
    await vault.put('code', 'once');
    expect([await vault.take('code'), await vault.take('code')]).toEqual(['once', undefined]);
  });

  test('that is a cluster behind one URL stops the start, with the remedy', async () => {
    const { setting } = await startRedisCluster();
    for (const node of setting.cluster) {
      const starting = startGateway({ redis: `redis://${node}`, secret: SECRET });
      await expect(starting).rejects.toThrow(`redis: { cluster: ["${node}"] }`);
    }
  });
});
