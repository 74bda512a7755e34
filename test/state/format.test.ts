import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { Keys } from '../../src/state/keys.ts';
import { hasRedis, startRedis } from '../support/redis.js';
import { replica, SECRET, temporaryFolder } from '../support/state.js';

// The samples stand for state in the field. They are never written again: a new format gets samples of its own.
const sample = (name) => readFileSync(join(import.meta.dirname, 'format-1', name));

async function opensWhole(state) {
  const { store, vault, keys } = state;
  expect([await store.get('plain'), await store.fields('map')]).toEqual(['text', new Map([['field', 'value']])]);
  expect([await vault.get('durable'), await vault.get('expiring')]).toEqual(['a token', 'a grant']);
  expect(String(keys.open('sample', 'binding', await store.get('seal')))).toBe('a value');
  expect(Object.fromEntries((await state.table('plain')).entries())).toEqual({ kept: { n: 1 }, expiring: true });
  expect([...(await state.table('sealed')).entries()]).toEqual([['wiki', { headers: { 'x-api-key': 'a key' } }]]);
  expect(await state.reseal()).toEqual({ resealed: 3, unreadable: 0 });
}

test('embedded state of format 1 opens whole', async () => {
  const stateDir = temporaryFolder();
  writeFileSync(join(stateDir, 'state.mdb'), gunzipSync(sample('state.mdb.gz')));
  await opensWhole(await replica({ stateDir }));
});

test.skipIf(!hasRedis)('a Redis of format 1 opens whole', async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  for (const command of JSON.parse(sample('redis.json'))) await redis.command(...command);
  await opensWhole(await replica({ redis: redis.url }));
});

test('seals, derived keys and digests are those of format 1', () => {
  const keys = new Keys([SECRET]);
  const sealed = 'Ac-YKm1j4UopLXCSOCc86PKdiUe62CKhiRPNezOId971GOJ0CT-akJDQA0rQ7Q';
  expect(keys.open('sample', 'binding', sealed).toString()).toBe('a value');
  expect(keys.derive('sample')[0].toString('base64url')).toBe('tzjJtSEi4S7CW-stUR2PzjHQdE2HvV9uESF_wKIMId0');
  expect(keys.digest('sample', 'text')).toBe('ErKuxX_lYCZZ5KaCvisYEqQJEbefOAODmxUG3aZj89U');
});
