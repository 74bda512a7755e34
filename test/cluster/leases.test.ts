import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Leases } from '../../src/cluster/leases.ts';
import { hasRedis, startRedis } from '../support/redis.js';
import { commandsSent, replica } from '../support/state.js';

test('a lease has one holder at a time, and a new id each time', async () => {
  const { leases } = await replica();
  const onLost = vi.fn();
  const [lease, ...rivals] = (await Promise.all(['a', 'b', 'c'].map((box) => leases.acquire('l', box, onLost)))).filter(
    Boolean,
  );
  expect(rivals).toEqual([]);
  expect(await leases.holder('l')).toEqual({ id: lease.id, address: lease.address });

  await lease.release();
  const next = await leases.acquire('l', 'd', onLost);
  await lease.release();
  expect([lease.held, next.held, next.id === lease.id]).toEqual([false, true, false]);
  expect(await leases.holder('l')).toMatchObject({ address: 'd' });
  await leases.close();
  expect(await leases.holder('l')).toBeUndefined();
  expect(onLost).not.toHaveBeenCalled();
});

describe.skipIf(!hasRedis)('a lease on Redis', () => {
  async function held() {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const state = await replica({ redis: redis.url });
    const leases = new Leases(state.store, 2000);
    const onLost = vi.fn();
    return { redis, state, leases, onLost, lease: await leases.acquire('l', 'box', onLost) };
  }

  test('outlives its lifetime while it is renewed, and is lost with its record', async () => {
    const { redis, state, leases, lease, onLost } = await held();
    await expect.poll(() => commandsSent(state, 'swap')).toBeGreaterThan(7);
    expect([lease.held, (await leases.holder('l')).id]).toEqual([true, lease.id]);
    await redis.command('flushall');
    await expect.poll(() => onLost).toHaveBeenCalledOnce();
    expect(lease.held).toBe(false);
  });

  test('stops its holder before anyone else can have it', async () => {
    const { redis, state, lease, onLost } = await held();
    const rival = await replica({ redis: redis.url });
    await state.store.close();
    await expect.poll(() => rival.leases.acquire('l', 'rival', () => {})).toBeDefined();
    expect(onLost).toHaveBeenCalledOnce();
    expect(lease.held).toBe(false);
  });
});
