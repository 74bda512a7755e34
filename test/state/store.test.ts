import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { QUOTA_PREFIX } from '../../src/state/store/quota.ts';
import { hasRedis, hasRedisProgram } from '../support/redis.js';
import { startCluster, startSecured, startSentinel, startSingle } from '../support/redis-setups.js';
import { forAllTests, replica } from '../support/state.js';

const HOUR = 3_600_000;
const BACKENDS = [
  ['embedded state', true, async () => ({})],
  ['Redis', hasRedis, startSingle],
  ['Redis with TLS and an ACL user', hasRedisProgram, startSecured],
  ['Redis Sentinel', hasRedisProgram, startSentinel],
  ['Redis Cluster', hasRedisProgram, startCluster],
];

async function collect(keys) {
  const all = [];
  for await (const key of keys) all.push(key);
  return all.sort();
}

for (const [name, available, start] of BACKENDS) {
  // Sentinel and Cluster take seconds to agree, which they can do while the others are tested.
  const starting = available && start();
  describe.skipIf(!available)(`the store on ${name}`, () => {
    const backend = forAllTests(() => starting);
    const settings = () => ({
      redis: backend.setting && { ...backend.setting, prefix: `portico:${randomUUID()}:` },
      bounds: { storeCommand: '10s' },
    });
    const open = async () => (await replica(settings())).store;

    test('keeps any text under any key', async () => {
      const store = await open();
      const long = 'k'.repeat(5000);
      const records = [
        ['a', ''],
        ['ü 🔑\0*', '=\r\n🙂'],
        [`${long}1`, 'x'.repeat(1e6)],
        [`${long}2`, 'other'],
      ];
      for (const [key, value] of records) await store.put(key, value);
      for (const [key, value] of records) expect(await store.get(key)).toBe(value);
      expect(await collect(store.keys(long))).toEqual([`${long}1`, `${long}2`]);
      await store.delete('a');
      expect(await store.get('a')).toBeUndefined();
    });

    test('forgets a record when its latest lifetime ends', async () => {
      const store = await open();
      await store.put('renewed', '1', 200);
      await store.put('renewed', '2');
      await store.put('kept', '1', HOUR);
      await store.swap('kept', '1', '2', 'keep');
      await store.put('brief', '1', 200.5);
      await store.swap('brief', '1', '2', 'keep');
      await store.putFields('map', { a: '1' }, 200);
      const keys = async () => (await collect(store.keys(''))).filter((key) => key !== 'members');
      await expect.poll(keys).toEqual(['format', 'kept', 'renewed', 'secret-check']);
      expect([await store.get('brief'), await store.take('brief')]).toEqual([undefined, undefined]);
      expect(await store.swap('brief', undefined, '3')).toBe(true);
    });

    test('gives a value to only one taker, and a swap to only one writer', async () => {
      const store = await open();
      const race = async (attempt) => (await Promise.all(Array.from({ length: 20 }, attempt))).filter(Boolean);
      expect(await race(() => store.swap('code', undefined, 'first', HOUR))).toEqual([true]);
      expect(await race(() => store.swap('code', 'first', 'second'))).toEqual([true]);
      expect(await race(() => store.take('code'))).toEqual(['second']);
    });

    test('tells an empty value from an absent one in a swap', async () => {
      const store = await open();
      expect(await store.swap('a', '', 'x')).toBe(false);
      expect(await store.swap('a', undefined, '')).toBe(true);
      expect(await store.swap('a', undefined, 'x')).toBe(false);
      expect(await store.swap('a', '', undefined)).toBe(true);
      expect(await store.get('a')).toBeUndefined();
    });

    test('lists keys by a literal prefix', async () => {
      const store = await open();
      const wanted = Array.from({ length: 50 }, (_, n) => `a*[${n}`);
      await Promise.all([...wanted, 'ab[1', 'b'].map((key) => store.put(key, '')));
      expect(await collect(store.keys('a*['))).toEqual(wanted.sort());
    });

    test('sets and deletes the fields of a map', async () => {
      const store = await open();
      await store.putFields('map', { a: '1', b: '', ['__proto__']: '3' });
      await store.putFields('map', { a: undefined, c: '4' });
      expect(await store.fields('map')).toEqual(
        new Map([
          ['b', ''],
          ['__proto__', '3'],
          ['c', '4'],
        ]),
      );
      expect(await store.fields('absent')).toEqual(new Map());
    });

    test('stamps a swap of a field only when it succeeds', async () => {
      const store = await open();
      const swap = (expected, value) =>
        store.swapField(
          { key: '{t}:rows', field: 'f', expected, next: value },
          { key: '{t}:stamp', field: 's', value },
        );
      expect([await swap(undefined, '1'), await swap('0', '2')]).toEqual([true, false]);
      expect(await store.fields('{t}:rows')).toEqual(new Map([['f', '1']]));
      expect(await store.fields('{t}:stamp')).toEqual(new Map([['s', '1']]));
    });

    const window = (key, max, more = {}) => ({
      ...{ kind: 'window', key: QUOTA_PREFIX + key, max, ttlMs: HOUR, extra: 0, id: 0, returned: 0 },
      ...more,
    });

    test("takes a call's units from all of its counts or from none", async () => {
      const store = await open();
      const claims = [window('wide', 5), window('narrow', 1), window('unused', Number.MAX_SAFE_INTEGER >>> 1)];
      const { refusals, grants } = await store.reserve({ claims, calls: [[0, 1], [0, 2, 1], [0]] });
      expect(refusals).toEqual([-1, 1, -1]);
      expect(grants).toMatchObject([{ left: 3, ttlMs: HOUR }, { left: 0 }, { id: 0, left: claims[2].max }]);
    });

    test('lends part of what is left, takes it back for the same window only, and resumes a lost one', async () => {
      const store = await open();
      const reserve = async (more, key = 'a') =>
        (await store.reserve({ claims: [window(key, 80, more)], calls: [] })).grants[0];
      const { id, ...first } = await reserve({ extra: 50 });
      expect(first).toMatchObject({ extra: 10, left: 70 });
      expect(await reserve({ id: id - 1, returned: 4 })).toMatchObject({ id, left: 70 });
      expect(await reserve({ id, returned: 4 })).toMatchObject({ id, left: 74 });
      expect(await reserve({ id, resume: { used: 30, ttlMs: 5000 } })).toMatchObject({ left: 74 });
      expect(await reserve({ id, resume: { used: 30, ttlMs: 5000 } }, 'lost')).toEqual({
        id,
        extra: 0,
        left: 50,
        ttlMs: 5000,
      });
    });

    test('adds up the slots of all holders, and drops those that are not renewed', async () => {
      const store = await open();
      const ask = async (holder, held, ttlMs) => {
        const claim = { kind: 'slots', key: `${QUOTA_PREFIX}s`, max: 3, ttlMs, extra: 0, holder, held };
        return (await store.reserve({ claims: [claim], calls: [[0]] })).refusals[0] === -1;
      };
      expect([await ask('a', 1, HOUR), await ask('b', 0, HOUR), await ask('c', 0, HOUR)]).toEqual([true, true, false]);
      expect(await ask('b', 0, 50)).toBe(true);
      await expect.poll(() => ask('c', 0, HOUR)).toBe(true);
      expect(await ask('d', 0, HOUR)).toBe(false);
    });

    test('publishes bytes to a channel for as long as it is subscribed', async () => {
      const store = await open();
      const [first, second] = [[], []];
      const stop = store.subscribe('error', (message) => first.push(message));
      store.subscribe('error', (message) => second.push(message));
      await store.publish('error', Buffer.of(0, 255));
      await expect.poll(() => first).toEqual([Buffer.of(0, 255)]);
      stop();
      await store.publish('error', Buffer.of(1));
      await expect.poll(() => second.length).toBe(2);
      expect(first.length).toBe(1);
    });

    test('carries tables, the vault, leases and mail between two openers', async () => {
      const a = await replica(settings());
      const shared = { ...settings(), stateDir: a.config.stateDir };
      if (shared.redis) shared.redis.prefix = a.config.redis.prefix;
      const b = await replica(shared, { alongside: true });

      const [ours, theirs] = [await a.table('t', { sealed: true }), await b.table('t', { sealed: true })];
      await ours.put('k', 1);
      await expect.poll(() => theirs.get('k')).toBe(1);
      await a.vault.put('k', 'v');
      expect(await b.reseal()).toEqual({ resealed: 2, unreadable: 0 });

      const mail = [];
      await a.leases.acquire('l', a.mailbox.open((bytes) => mail.push(String(bytes))).address, () => {});
      await (shared.redis ? b : a).mailbox.send((await b.leases.holder('l')).address, Buffer.from('hello'));
      expect(mail).toEqual(['hello']);
    });

    test('answers with 503 once it is closed', async () => {
      const store = await open();
      expect(store.reachable).toBe(true);
      await store.close();
      expect(store.reachable).toBe(false);
      await expect(store.get('a')).rejects.toMatchObject({ status: 503 });
      await expect(store.put('a', '')).rejects.toMatchObject({ status: 503 });
    });
  });
}
