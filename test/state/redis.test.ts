import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { describeStore } from '../../src/state/store/describe.ts';
import { freePort } from '../support/ports.js';
import { hasRedis, hasRedisProgram, startRedis } from '../support/redis.js';
import { startCluster, startSecured, startSentinel } from '../support/redis-setups.js';
import { commandsSent, configOf, observers, replica, SECRET } from '../support/state.js';

async function started(start, options) {
  const server = await start(options);
  onTestFinished(server.stop);
  return server;
}
const check = (redis) => describeStore(configOf({ redis, secret: SECRET }));
const succeeds = (work) =>
  work.then(
    () => true,
    () => false,
  );

/** Two replicas, and a function that says whether mail gets from one to the other. */
async function pair(redis) {
  const [a, b] = [await replica({ redis }), await replica({ redis })];
  const { address } = b.mailbox.open(() => {});
  return { a, b, mailArrives: () => succeeds(a.mailbox.send(address, Buffer.of(1))) };
}

test('Redis needs a secret that all replicas share', async () => {
  await expect(replica({ redis: 'redis://127.0.0.1:1', secret: undefined })).rejects.toThrow(/same secret/);
});

test.each(['redis:6379', 'http://redis', {}, { cluster: ['redis'] }])('%j does not say where Redis is', (redis) => {
  expect(() => configOf({ redis })).toThrow();
});

test('a Redis behind TLS is asked for by name', async () => {
  const SNICallback = vi.fn((_name, done) => done(new Error('No such name')));
  const port = await freePort();
  const server = createServer({ SNICallback }).listen(port, 'localhost');
  onTestFinished(() => void server.close());
  await check(`rediss://localhost:${port}`);
  expect(SNICallback.mock.lastCall[0]).toBe('localhost');
});

describe.skipIf(!hasRedis)('Redis', () => {
  test('is waited for at the start, with the reason in the log', async () => {
    const redis = await started(startRedis);
    await redis.kill();
    const [telemetry, opened] = [observers(), vi.fn()];
    const opening = replica({ redis: redis.url }, {}, telemetry).then(opened);
    await expect
      .poll(() => telemetry.lines[0])
      .toMatchObject({ msg: expect.stringContaining('Waiting for Redis'), reason: expect.any(String) });
    expect(await check(redis.url)).toMatchObject({
      ok: false,
      summary: expect.stringContaining(`127.0.0.1:${redis.port}`),
    });
    expect(opened).not.toHaveBeenCalled();
    await redis.restart();
    await opening;
  });

  test('can come back empty: revocations stay known and are written back, and mail flows again', async () => {
    const redis = await started(startRedis);
    const { a, mailArrives } = await pair(redis.url);
    const revocations = await a.table('revocations', { restore: true });
    await revocations.put('user', true);
    await a.vault.put('code', 'single use');

    await redis.kill();
    await expect(a.store.get('a')).rejects.toMatchObject({ status: 503, details: { headers: { 'retry-after': '1' } } });
    await expect(revocations.put('other', true)).rejects.toMatchObject({ status: 503 });
    await expect.poll(() => a.store.reachable).toBe(false);
    expect(revocations.get('user')).toBe(true);

    await redis.restart();
    const late = await (await replica({ redis: redis.url })).table('revocations', { restore: true });
    await expect.poll(() => [...late.entries()]).toEqual([['user', true]]);
    await expect.poll(mailArrives).toBe(true);
    expect(await a.vault.take('code')).toBeUndefined();
    expect(a.telemetry.lines.map(({ msg }) => msg)).toContain('Redis is back.');
  });

  test('that freezes is sent nothing more, and nothing twice', async () => {
    const redis = await started(startRedis);
    const state = await replica({ redis: redis.url });
    redis.freeze();
    await expect(state.store.take('a')).rejects.toMatchObject({ status: 503 });
    await expect(state.store.take('a')).rejects.toMatchObject({ status: 503 });
    expect(await commandsSent(state, 'getdel')).toBe(1);
    redis.thaw();
    await expect.poll(() => succeeds(state.store.get('a'))).toBe(true);
    expect(await redis.command('info', 'commandstats')).toContain('cmdstat_getdel:calls=1,');
  });

  test('is warned about when it evicts or does not persist, and only then', async () => {
    const redis = await started(startRedis, { config: ['maxmemory 100mb', 'maxmemory-policy volatile-lru'] });
    const warnings = [expect.stringContaining('noeviction'), expect.stringContaining('appendonly yes')];
    expect(await check(redis.url)).toMatchObject({ ok: true, advice: warnings });
    expect((await replica({ redis: redis.url })).telemetry.lines.map(({ msg }) => msg)).toEqual(warnings);
    await redis.command('config', 'set', 'maxmemory-policy', 'noeviction', 'appendonly', 'yes');
    expect(await check(redis.url)).toEqual({
      ok: true,
      summary: expect.stringMatching(/^(Redis|Valkey) \d/),
      advice: [],
    });
  });
});

describe.skipIf(!hasRedisProgram)('Redis as teams run it', () => {
  test('a wrong password, authority or prefix is named, and the password is not', async () => {
    const { setting } = await started(startSecured);
    const summary = async (change) => (await check({ ...setting, ...change })).summary;
    expect(await summary({ password: 'not-this-one' })).toMatch(/^(?!.*not-this-one).*WRONGPASS/);
    expect(await summary({ tls: undefined })).toMatch(/certificate/);
    expect(await summary({ tls: { ca: '/absent.pem' } })).toContain('redis.tls.ca');
    expect(await summary({ prefix: 'other:' })).toContain('NOPERM');
  });

  test('replicas follow a Sentinel failover', async () => {
    const { setting, primary, standby } = await started(startSentinel);
    const { a, b, mailArrives } = await pair(setting);
    await a.store.put('grant', 'v');
    await expect.poll(() => standby.command('get', 'portico:grant')).toBe('v');
    await primary.kill();
    await expect.poll(() => succeeds(a.store.put('after', 'v')), { timeout: 50_000 }).toBe(true);
    await expect.poll(mailArrives).toBe(true);
    expect([await b.store.get('grant'), await b.store.get('after')]).toEqual(['v', 'v']);
  });

  test('replicas recover from a restart of every node of a Cluster', async () => {
    const { setting, nodes } = await started(startCluster);
    const { a, mailArrives } = await pair(setting);
    const warned = vi.spyOn(process, 'emitWarning');
    await Promise.all(nodes.map((node) => node.kill()));
    await expect(a.store.get('a')).rejects.toMatchObject({ status: 503 });
    // Long enough for a dozen attempts to reconnect, which must leave no listeners behind.
    await sleep(6000);
    await Promise.all(nodes.map((node) => node.restart()));
    await expect.poll(() => succeeds(Promise.all([...'abcdef'].map((key) => a.store.put(key, 'v'))))).toBe(true);
    await expect.poll(mailArrives).toBe(true);
    expect(warned).not.toHaveBeenCalled();
  });
});
