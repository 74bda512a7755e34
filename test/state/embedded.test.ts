import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { loadKeys } from '../../src/state/state-dir.ts';
import { describeStore } from '../../src/state/store/describe.ts';
import { Records } from '../../src/state/store/embedded/records.ts';
import { configOf, replica, temporaryFolder } from '../support/state.js';

test('the folder is private and ignores itself in git', async () => {
  const project = temporaryFolder();
  const stateDir = join(project, 'a', '.portico');
  await replica({ stateDir, secret: undefined });
  expect([stateDir, join(stateDir, 'secret')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  spawnSync('git', ['init'], { cwd: project });
  expect(spawnSync('git', ['status', '--porcelain'], { cwd: project, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stdout: '',
  });
});

test('a folder that holds other things is left as it is', async () => {
  const stateDir = temporaryFolder();
  writeFileSync(join(stateDir, 'package.json'), '{}');
  await expect(replica({ stateDir })).rejects.toThrow(/holds other files/);
  expect(readdirSync(stateDir)).toEqual(['package.json']);
});

test('commands never create a secret or a folder, and say where they looked', async () => {
  const stateDir = join(temporaryFolder(), 'state');
  expect(() => loadKeys(configOf({ stateDir }))).toThrow(stateDir);
  await expect(replica({ stateDir, secret: undefined }, { alongside: true })).rejects.toThrow(stateDir);
  await expect(replica({ stateDir }, { alongside: true })).rejects.toThrow(stateDir);
  expect(await describeStore(configOf({ stateDir }))).toMatchObject({
    ok: true,
    summary: expect.stringContaining(stateDir),
  });
  expect(existsSync(stateDir)).toBe(false);

  const { keys } = await replica({ stateDir, secret: undefined });
  expect(loadKeys(configOf({ stateDir })).derive('p')).toEqual(keys.derive('p'));
});

test('a damaged secret is reported, not replaced', async () => {
  const stateDir = temporaryFolder();
  writeFileSync(join(stateDir, 'secret'), '');
  await expect(replica({ stateDir, secret: undefined })).rejects.toThrow(/Restore it from a backup/);
});

test('a secret that was swapped and not rotated is warned about', async () => {
  const stateDir = temporaryFolder();
  const warnings = async (...letters) => {
    const state = await replica({ stateDir, secret: letters.map((letter) => letter.repeat(32)) });
    await state.close();
    return state.telemetry.lines.map(({ msg }) => msg);
  };
  for (const step of ['a', 'ab', 'ba', 'b']) expect(await warnings(...step)).toEqual([]);
  expect(await warnings('c')).toEqual([expect.stringContaining('another secret')]);
});

test('state in a newer format is refused', async () => {
  const state = await replica();
  await state.store.put('format', '2');
  await state.close();
  await expect(replica({ stateDir: state.config.stateDir })).rejects.toThrow(/has format 2/);
});

test('one serve is admitted, and after kill -9 the next one opens every acknowledged record', async () => {
  const settings = { stateDir: temporaryFolder(), secret: undefined };
  const acknowledged = [];
  for (const round of [1, 2, 3]) {
    const script = join(import.meta.dirname, 'writer.js');
    const writer = spawn(process.execPath, [script, settings.stateDir, round], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => writer.kill('SIGKILL'));
    const enough = acknowledged.length + 40 * round;
    createInterface(writer.stdout).on('line', (key) => acknowledged.push(key));
    await expect.poll(() => acknowledged.length).toBeGreaterThan(enough);

    await expect(replica(settings)).rejects.toThrow(`Another "portico serve" (process ${writer.pid})`);
    const command = await replica(settings, { alongside: true });
    expect(await command.vault.get(acknowledged.at(-1))).toBeDefined();
    await command.close();
    writer.kill('SIGKILL');
    await once(writer, 'close');
  }

  const state = await replica(settings);
  const table = await state.table('t', { sealed: true });
  for (const key of acknowledged) expect([await state.vault.get(key), table.get(key)]).toEqual([key.repeat(500), key]);
  expect(await state.leases.holder('process')).toBeUndefined();
});

test('opening the records while another process writes to them undoes none of its writes', async () => {
  const folder = temporaryFolder();
  const script = join(import.meta.dirname, 'record-writer.js');
  const writer = spawn(process.execPath, [script, folder], { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(writer, 'close');
  onTestFinished(() => writer.kill('SIGKILL'));
  const acknowledged = [];
  createInterface(writer.stdout).on('line', (key) => acknowledged.push(key));
  await expect.poll(() => acknowledged.length).toBeGreaterThan(0);
  for (let opened = 0; opened < 1500; opened++) {
    await new Records(folder, 1).close();
    // Without a pause, each opening would follow a commit, and never meet one.
    await sleep(opened % 3);
  }
  writer.kill('SIGKILL');
  expect(await closed).toEqual([null, 'SIGKILL']);

  const records = new Records(folder, 1);
  onTestFinished(() => records.close());
  expect(acknowledged.filter((key) => !records.get(key))).toEqual([]);
});

test('a full store refuses new expiring records, loses none, and has room once they expire', async () => {
  const records = new Records(temporaryFolder(), 2);
  onTestFinished(() => records.close());
  const put = (key, ttlMs) =>
    records.transaction(() => records.set({ key, value: 'v', expiresAt: ttlMs && Date.now() + ttlMs }));
  await put('a', 60_000);
  await put('b', 60_000);
  await expect(put('c', 60_000)).rejects.toMatchObject({ status: 503 });
  await put('durable');
  await put('b', -1000);
  await records.sweep();
  await put('c', 60_000);
  expect(records.keys('')).toEqual(['a', 'c', 'durable']);
});
