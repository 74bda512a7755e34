import { randomUUID } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Limiter } from '../../src/policy/limits/limiter.ts';
import { CallRecord, NOBODY } from '../../src/protocol/call.ts';
import { SharedCounter } from '../../src/state/counter.ts';
import { hasRedis, startRedis } from '../support/redis.js';
import { commandsSent, configOf, forAllTests, replica, temporaryFolder } from '../support/state.js';

async function limiter(limits, settings = {}) {
  const state = await replica({ limits, ...settings });
  const subject = new Limiter(state.config.limits, state, state.telemetry);
  onTestFinished(() => subject.close());

  const admit = ({ user = 'a', client = 'c', record = new CallRecord('', '', ''), ...target } = {}) =>
    subject.admit(
      { caller: { ...NOBODY, key: user, client }, record },
      { server: 'wiki', method: 'tools/call', kind: 'tool', name: 'search', ...target },
    );
  const status = async (call) => {
    try {
      await admit(call);
      return 200;
    } catch (fault) {
      return fault.status ?? Promise.reject(fault);
    }
  };
  /** Makes `count` calls, `width` at a time, and says how many were admitted. */
  const load = async (count, call = () => ({}), width = 1) => {
    let [made, admitted] = [0, 0];
    const worker = async () => {
      while (made < count) {
        if ((await status(call(made++))) === 200) admitted++;
        if (made % 8 === 0) await new Promise(setImmediate);
      }
    };
    await Promise.all(Array.from({ length: width }, worker));
    return admitted;
  };
  return { state, subject, admit, status, load, trips: () => commandsSent(state, 'reserve') };
}

describe('one replica', () => {
  test('says what is left, then refuses with the time to wait and the limit that decided', async () => {
    const { admit } = await limiter([
      { max: 100, window: '1h' },
      { name: 'burst', max: 2, window: '1m' },
    ]);
    const [first, last] = [new CallRecord('', '', ''), new CallRecord('', '', '')];
    await admit({ record: first });
    await admit();
    expect(first.headers).toEqual([
      'ratelimit',
      expect.stringMatching(/^"burst";r=1;t=\d+$/),
      'ratelimit-policy',
      '"burst";q=2;w=60',
    ]);

    const fault = await admit({ record: last }).catch((error) => error);
    expect(fault).toMatchObject({ status: 429, message: expect.stringContaining('allows 2 calls in 60 s') });
    expect(Number(fault.details.headers['retry-after'])).toBeGreaterThan(30);
    expect(fault.details.headers.ratelimit).toMatch(/^"burst";r=0;t=\d+$/);
    expect(last).toMatchObject({ decision: 'limited', rule: 'burst', headers: [] });
  });

  test.each([
    ['user', [200, 429, 200]],
    ['client', [200, 200, 429]],
    ['global', [200, 429, 429]],
  ])('counts per %s', async (per, expected) => {
    const { status } = await limiter([{ per, max: 1, window: '1h' }]);
    expect([await status(), await status({ client: 'd' }), await status({ user: 'b' })]).toEqual(expected);
  });

  test('counts only the servers and tools that a limit names', async () => {
    const { status } = await limiter([{ server: 'w*', tool: ['get_*', 'search'], max: 1, window: '1h' }]);
    expect([await status(), await status({ name: 'get_page' })]).toEqual([200, 429]);
    for (const other of [{ server: 'crm' }, { name: 'edit' }, { kind: 'prompt' }])
      expect(await status(other)).toBe(200);
  });

  test('counts a call once against each of two limits that differ only in size', async () => {
    const { load } = await limiter([
      { max: 10, window: '1h' },
      { max: 6, window: '1h' },
    ]);
    expect(await load(20)).toBe(6);
  });

  test('admits again in the next window', async () => {
    const { load, status } = await limiter([{ max: 3, window: '1s' }]);
    expect(await load(6, undefined, 6)).toBe(3);
    await expect.poll(status).toBe(200);
  });

  test('frees a slot once, however often it is released, and gives none to a subscription', async () => {
    const { admit, status } = await limiter([{ concurrent: 2 }]);
    const [release] = [await admit(), await admit()];
    expect(await status()).toBe(429);
    expect(await status({ kind: 'method', method: 'subscriptions/listen' })).toBe(200);
    release();
    release();
    expect([await status(), await status()]).toEqual([200, 429]);
  });

  test("keeps a day's count across a restart, and across a change of its size", async () => {
    const stateDir = temporaryFolder();
    const before = await limiter([{ max: 1000, window: '1d' }], { stateDir });
    await before.load(5);
    await before.subject.close();
    await before.state.close();
    expect(await (await limiter([{ max: 8, window: '1d' }], { stateDir })).load(10)).toBe(3);
  });

  test.each([[{ max: 1 }], [{ window: '1m' }], [{}], [{ max: 1, window: '2d' }], [{ max: 1, window: '10ms' }]])(
    'refuses the setting %j',
    (limit) => expect(() => configOf({ limits: [limit] })).toThrow(/needs|from 1s to 1d/),
  );
});

describe.skipIf(!hasRedis)('replicas on one Redis', () => {
  const redis = forAllTests(startRedis);

  const replicas = (count, limits) => {
    const settings = { redis: { url: redis.url, prefix: `${randomUUID()}:` }, bounds: { storeCommand: '10s' } };
    return Promise.all(Array.from({ length: count }, () => limiter(limits, settings)));
  };
  const sum = (numbers) => numbers.reduce((total, number) => total + number);

  test.each([
    [2, 7],
    [2, 600],
    [2, 6000],
    [8, 6000],
  ])('%i of them under load admit at most %i, and at least 95 percent of it', async (count, max) => {
    const all = await replicas(count, [{ max, window: '1h' }]);
    const admitted = sum(await Promise.all(all.map(({ load }) => load(Math.ceil((max * 1.5) / count), undefined, 16))));
    expect(admitted).toBeLessThanOrEqual(max);
    expect(admitted).toBeGreaterThanOrEqual(max * 0.95);
  });

  test('hold each of several limits at once', async () => {
    const all = await replicas(2, [
      { max: 300, window: '1h' },
      { per: 'global', max: 1000, window: '1h' },
    ]);
    const byUser = (users) =>
      Promise.all(
        users.map(async (user) => sum(await Promise.all(all.map(({ load }) => load(400, () => ({ user }), 8))))),
      );
    const first = await byUser(['a', 'b']);
    for (const admitted of first) expect(admitted).toSatisfy((n) => n >= 285 && n <= 300);
    expect(sum([...first, ...(await byUser(['c', 'd']))])).toSatisfy((n) => n >= 950 && n <= 1000);
  });

  test('spend nothing on a refused call, and one round trip on all its limits', async () => {
    const [a, b] = await replicas(2, [
      { max: 5, window: '1h' },
      { tool: 'rare', max: 1, window: '1h' },
      { concurrent: 10 },
    ]);
    expect(await a.status({ name: 'rare' })).toBe(200);
    expect(await b.status({ name: 'rare' })).toBe(429);
    expect([await a.trips(), await b.trips()]).toEqual([1, 1]);
    expect(await a.load(10)).toBe(4);
  });

  test('hand back what a quiet replica reserved', async () => {
    const [quiet, busy] = await replicas(2, [{ max: 1000, window: '20s' }]);
    await quiet.load(1);
    let admitted = await busy.load(1000);
    await expect.poll(async () => (admitted += await busy.load(20))).toBe(999);
  });

  test('hand back most of a block that is used slowly', async () => {
    const [busy, ...slow] = await replicas(11, [{ max: 3000, window: '20s' }]);
    // The ten slow replicas first reserve 300 between them.
    let admitted = 0;
    const round = async () => {
      for (const { load } of slow) await load(1);
      admitted += await busy.load(3000);
      return admitted;
    };
    await expect.poll(round, { interval: 500, timeout: 10_000 }).toBeGreaterThan(2800);
  });

  test('admit the usual call at once, with no round trip', async () => {
    const [{ admit, load, trips }] = await replicas(1, [
      { max: 1e6, window: '1h' },
      { per: 'global', max: 1e8, window: '1d' },
    ]);
    await admit();
    expect(admit()).toBeUndefined();
    expect(await load(20_000)).toBe(20_000);
    expect(await trips()).toBeLessThan(40);
  });

  test('batch the reservations of 10,000 callers in rotation', async () => {
    const [{ load, trips }] = await replicas(1, [{ max: 6000, window: '1h' }]);
    expect(await load(50_000, (n) => ({ user: `user-${n % 10_000}` }), 64)).toBe(50_000);
    expect(await trips()).toBeLessThan(500);
  });

  test('do not ask Redis for each refused call', async () => {
    const [{ load, trips }] = await replicas(1, [{ max: 1, window: '1h' }]);
    expect(await load(2000)).toBe(1);
    expect(await trips()).toBeLessThan(30);
  });

  test.each([3, 200])('never have more than %i calls in flight, and reach 95 percent of it', async (concurrent) => {
    const all = await replicas(2, [{ concurrent }]);
    const held = [];
    for (let round = 0; round < 5; round++) {
      const fill = async () => {
        const attempts = all.flatMap(({ admit }) => Array.from({ length: concurrent }, async () => admit()));
        for (const { value } of await Promise.allSettled(attempts)) if (value) held.push(value);
        return held.length;
      };
      await expect.poll(fill).toBeGreaterThanOrEqual(concurrent * 0.95);
      expect(await fill()).toBeLessThanOrEqual(concurrent);
      for (const release of held.splice(round % 2, concurrent / 2)) release();
    }
  });

  test('free the slots of a replica that died, and keep those of one that lives', async () => {
    const [dead, alive, other] = await replicas(3, [{ concurrent: 2 }]);
    await alive.admit();
    await dead.admit();
    await dead.state.close();
    expect(await other.status()).toBe(429);
    await expect.poll(other.status, { timeout: 40_000, interval: 200 }).toBe(200);
    expect(await other.status()).toBe(429);
  });

  test('share a plain counter, which stops asking once it is past its maximum', async () => {
    const [a, b] = await replicas(2, []);
    const [one, two] = [a, b].map(({ state }) => new SharedCounter(state.store, 'failures'));
    const counts = [];
    for (const counter of [one, two, one, two, two, two]) counts.push((await counter.add('::1', 60_000, 3)).current);
    expect(counts).toEqual([1, 2, 3, 4, 5, 6]);
    expect(await b.trips()).toBe(2);
    expect(await one.add('::2', 60_000)).toEqual({ current: 1, ttl: 60_000 });
  });
});

describe.skipIf(!hasRedis)('while Redis is away', () => {
  test.each([
    ['kill', 'restart'],
    ['freeze', 'thaw'],
  ])('after a %s, short windows count per replica and long ones give 503, with no waiting', async (harm, mend) => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const limits = [
      { max: 10, window: '1m' },
      { tool: 'daily', max: 3, window: '1d' },
      { tool: 'slow', concurrent: 1 },
    ];
    const { admit, load, status, state } = await limiter(limits, { redis: redis.url });
    expect(await load(4)).toBe(4);
    expect(await load(3, () => ({ user: 'b', name: 'daily' }))).toBe(3);

    await redis[harm]();
    expect(await status()).toBe(200);
    expect(admit()).toBeUndefined();
    expect(await load(10)).toBe(4);
    expect(await status({ user: 'c', name: 'daily' })).toBe(503);
    expect(await load(2, () => ({ user: 'd', name: 'slow' }))).toBe(1);
    const counter = new SharedCounter(state.store, 'failures');
    await counter.add('::1', 60_000);
    expect((await counter.add('::1', 60_000)).current).toBe(2);

    await redis[mend]();
    await expect.poll(() => status({ user: 'c', name: 'daily' })).toBe(200);
    expect(await status({ user: 'b', name: 'daily' })).toBe(429);
    expect(await status({ user: 'd', name: 'slow' })).toBe(429);
  });
});
