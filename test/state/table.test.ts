import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { ROWS } from '../../src/state/tables/table-rows.ts';
import { hasRedis, startRedis } from '../support/redis.js';
import { forAllTests, replica, SECRET, temporaryFolder } from '../support/state.js';

const NEW = 'another secret of 32 characters or more';

test('a table tells of each change, and of an entry that expires', async () => {
  const table = await (await replica()).table('t');
  const seen = [];
  table.onChange((key) => seen.push([key, table.get(key)]));
  await table.put('a', { n: 1 });
  await table.delete('a');
  await table.put('b', false);
  await table.put('c', 1, { expiresAt: Date.now() + 1 });
  await expect.poll(() => seen.length).toBe(5);
  expect(seen.slice(0, 3)).toEqual([
    ['a', { n: 1 }],
    ['a', undefined],
    ['b', false],
  ]);
  expect(seen[4]).toEqual(['c', undefined]);
  expect([...table.entries()]).toEqual([['b', false]]);
});

test('a row in a newer format stops the start, so that it is not read as absent', async () => {
  const state = await replica();
  await state.store.putFields(`${ROWS}t`, { a: '{"format":2}' });
  await expect(state.table('t')).rejects.toThrow(/newer Portico/);
});

test('a sealed record opens only under its own key', async () => {
  const { vault, store } = await replica();
  await vault.put('mine', 'token');
  expect(await store.get('vault:mine')).not.toContain('token');
  await store.put('vault:theirs', await store.get('vault:mine'));
  expect(await vault.get('theirs')).toBeUndefined();
  expect([await vault.swap('mine', 'wrong', 'x'), await vault.swap('mine', 'token', 'next')]).toEqual([false, true]);
  expect([await vault.take('mine'), await vault.take('mine')]).toEqual(['next', undefined]);
});

test('after a reseal every record opens without the old secret, with its lifetime and ETag', async () => {
  const stateDir = temporaryFolder();
  const serving = await replica({ stateDir, secret: [SECRET, NEW] });
  const table = await serving.table('t', { sealed: true });
  await table.put('k', { header: 'key' });
  await serving.vault.put('durable', 'v');
  await serving.vault.put('brief', 'v', 2000);
  await (await replica({ stateDir, secret: 'x'.repeat(32) }, { alongside: true })).vault.put('foreign', 'v');

  const [before, etag] = [table.get('k'), table.etag('k')];
  const command = await replica({ stateDir, secret: [NEW, SECRET] }, { alongside: true });
  expect(await command.reseal()).toMatchObject({ unreadable: 1 });
  await table.refresh();
  expect(table.get('k')).toBe(before);

  const after = await replica({ stateDir, secret: NEW }, { alongside: true });
  const reopened = await after.table('t', { sealed: true });
  expect([reopened.get('k'), reopened.etag('k'), await after.vault.get('durable')]).toEqual([before, etag, 'v']);
  expect(await after.store.get('vault:foreign')).toBeDefined();
  await expect.poll(() => after.store.get('vault:brief')).toBeUndefined();
});

describe.skipIf(!hasRedis)('tables on two replicas', () => {
  const redis = forAllTests(startRedis);
  async function replicas(options) {
    const settings = { redis: { url: redis.url, prefix: `${randomUUID()}:` }, bounds: { storeCommand: '10s' } };
    const open = async () => (await replica(settings)).table('t', options);
    return [await open(), await open(), open];
  }

  test('let only one writer through for each ETag', async () => {
    const [a, b] = await replicas();
    const race = (ifMatch) => Promise.all([a.put('k', 'a', { ifMatch }), b.put('k', 'b', { ifMatch })]);
    expect((await race(null)).sort()).toEqual([false, true]);
    const etag = a.etag('k');
    expect((await race(etag)).sort()).toEqual([false, true]);
    expect(await a.delete('k', { ifMatch: etag })).toBe(false);
    await a.put('k', 'newest');
    expect(await b.delete('k', { ifMatch: a.etag('k') })).toBe(true);
    await expect.poll(() => a.get('k')).toBeUndefined();
  });

  test('lose no write among many at once', async () => {
    const [a, b] = await replicas();
    await Promise.all(
      Array.from({ length: 50 }, (_, n) => [
        a.put(`a${n}`, n),
        b.put(`b${n}`, n),
        (n % 2 ? a : b).put('same', n),
      ]).flat(),
    );
    await expect.poll(() => [...a.entries()].length).toBe(101);
    await expect.poll(() => new Map(b.entries())).toEqual(new Map(a.entries()));
  });

  test('write back what an emptied Redis lost, but not what was deleted', async () => {
    const [a, b, open] = await replicas({ restore: true });
    await a.put('kept', 1);
    await a.put('deleted', 2);
    await b.refresh();
    await a.delete('deleted');
    await redis.command('flushall');
    await b.refresh();

    const late = await open();
    for (const table of [late, a, b]) await expect.poll(() => [...table.entries()]).toEqual([['kept', 1]]);
  });

  test('are emptied with Redis unless they restore', async () => {
    const [a] = await replicas();
    await a.put('k', 1);
    await redis.command('flushall');
    await expect.poll(() => a.get('k')).toBeUndefined();
  });
});
