import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { configSchema } from '../../src/config/schema/config.ts';
import { unavailable } from '../../src/protocol/errors.ts';
import { RefreshableRecords } from '../../src/state/refreshable-records.ts';
import { openState } from '../../src/state/state.ts';
import { Telemetry } from '../../src/telemetry/telemetry.ts';
import { stopAll, stoppable, tempFolder } from '../support/cleanup.js';

let state, one, other;
beforeAll(async () => {
  const config = configSchema.parse({ mcpServers: {}, stateDir: tempFolder().path });
  state = await openState(config, new Telemetry(config, 2));
  stoppable(() => state.close());
  [one, other] = [new RefreshableRecords(state), new RefreshableRecords(state)];
});
afterAll(stopAll);

const isOld = (value) => value === 'old';

test('many callers on two replicas cause one renewal', async () => {
  await one.save('shared', 'old');
  const renew = vi.fn(async () => 'new');
  const values = await Promise.all([one, other, one, other].map((replica) => replica.fresh('shared', isOld, renew)));
  expect(values).toEqual(['new', 'new', 'new', 'new']);
  expect(renew).toHaveBeenCalledTimes(1);
});

test('what is saved or deleted during a renewal is not overwritten by it', async () => {
  await one.save('raced', 'old');
  expect(await one.fresh('raced', isOld, () => other.save('raced', 'signed in again').then(() => 'new'))).toBe(
    'signed in again',
  );
  await one.save('raced', 'old');
  expect(await one.fresh('raced', isOld, () => state.vault.delete('raced').then(() => 'new'))).toBeUndefined();
  expect(await one.read('raced')).toBeUndefined();
});

test('a failure keeps the record and frees the lock, and a refusal deletes the record', async () => {
  await one.save('failing', 'old');
  await expect(one.fresh('failing', isOld, () => Promise.reject(new Error('down')))).rejects.toThrow('down');
  expect([await one.read('failing'), await state.store.get('refreshing:failing')]).toEqual(['old', undefined]);
  expect(await other.fresh('failing', isOld, async () => undefined)).toBeUndefined();
  expect(await one.read('failing')).toBeUndefined();
});

test('a renewal that hangs is given up at the deadline, and leaves the record as it is', async () => {
  await one.save('hanging', 'old');
  const renew = () => new Promise(() => {});
  const hasty = new RefreshableRecords(state, { deadlineMs: 300 });
  await expect(hasty.fresh('hanging', isOld, renew)).rejects.toMatchObject({ kind: 'unavailable' });
  expect(await one.read('hanging')).toBe('old');
});

test('the lock of a replica that died is outwaited', async () => {
  await one.save('orphaned', 'old');
  await state.store.put('refreshing:orphaned', 'a dead replica', 200);
  expect(await one.fresh('orphaned', isOld, async () => 'new')).toBe('new');
});

test('a replica of 0.1.0 and a newer one never refresh a token at once', async () => {
  const lockAsReleased = () => state.store.swap('refreshing:mixed', undefined, 'an id', 20_000);
  await one.save('mixed', 'old');
  expect(await one.fresh('mixed', isOld, lockAsReleased)).toBe(false);

  await one.save('mixed', 'old');
  await lockAsReleased();
  const [renew, swap] = [vi.fn(), vi.spyOn(state.store, 'swap')];
  const waiting = one.fresh('mixed', isOld, renew);
  await expect.poll(() => swap.mock.calls.length).toBeGreaterThan(1);
  await other.save('mixed', 'new');
  expect([await waiting, renew.mock.calls]).toEqual(['new', []]);
});

test('a renewed token outlasts a short outage of the store', async () => {
  await one.save('blip', 'old');
  vi.spyOn(state.vault, 'swap').mockRejectedValueOnce(unavailable('away'));
  await one.fresh('blip', isOld, async () => 'new');
  expect(await other.read('blip')).toBe('new');
});
