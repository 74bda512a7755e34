import { expect, it } from 'vitest';
import { Cancellation } from '../../src/runtime/cancellation.ts';
import { keepRunning, retry } from '../../src/runtime/retry.ts';
import { SerialQueue } from '../../src/runtime/serial-queue.ts';
import { SingleFlight } from '../../src/runtime/single-flight.ts';

it('shares running work by key, and remembers neither a result nor a failure', async () => {
  const flights = new SingleFlight();
  let runs = 0;
  const work = async () => ++runs;
  expect(await Promise.all(['a', 'a', 'b'].map((key) => flights.run(key, work)))).toEqual([1, 1, 2]);
  await expect(flights.run('a', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect(await flights.run('a', work)).toBe(3);
});

it('does not let forgotten work displace what started after it', async () => {
  const flights = new SingleFlight();
  const old = flights.run('a', async () => 'old');
  flights.forget('a');
  const fresh = flights.run('a', () => new Promise(() => {}));
  await old;
  expect(flights.get('a')).toBe(fresh);
});

it('keeps the order within a key, past a failure, and holds up no other key', async () => {
  const queue = new SerialQueue();
  const order = [];
  let fail;
  const first = queue.run('a', () => new Promise((_, reject) => (fail = reject))).catch(() => {});
  const second = queue.run('a', () => order.push('second'));
  await queue.run('b', () => order.push('other'));
  expect(queue.length('a')).toBe(2);
  fail(new Error('no'));
  await Promise.all([first, second]);
  expect([order, queue.length('a')]).toEqual([['other', 'second'], 0]);
});

it('retries with growing pauses, until success or a failure that is not worth it', async () => {
  const pauses = [];
  const options = { firstMs: 100, pause: async (ms) => pauses.push(ms), when: (error) => error === 'again' };
  expect(await retry(async () => (pauses.length < 3 ? Promise.reject('again') : 'done'), options)).toBe('done');
  expect(pauses).toEqual(pauses.toSorted((a, b) => a - b));
  expect(pauses[2]).toBeGreaterThanOrEqual(300);
  await expect(retry(() => Promise.reject('final'), options)).rejects.toBe('final');
  await expect(retry(() => Promise.reject('again'), { firstMs: 1, giveUpMs: 10 })).rejects.toBe('again');
});

it('starts work again whether it ended or failed, until it is cancelled', async () => {
  const cancellation = new Cancellation();
  let runs = 0;
  const work = async () => {
    if (++runs === 2) throw new Error('no');
    if (runs === 3) cancellation.cancel();
  };
  await keepRunning(work, { cancellation, firstMs: 1 });
  expect(runs).toBe(3);
});
