import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FileChanges } from '../../src/admin/servers/file-changes.ts';
import { ApiKeys } from '../../src/auth/keys/api-keys.ts';
import { server } from '../../src/config/schema/servers.ts';
import { replica, temporaryFolder } from '../support/state.js';

// The sample stands for rows in the field, so it is never written again. Its key opens nothing anywhere.
const sample = JSON.parse(readFileSync(new URL('format-1/rows.json', import.meta.url), 'utf8'));
const log = { debug() {} };

async function tableWith(name, row) {
  const state = await replica({ stateDir: temporaryFolder() });
  const table = await state.table('sample', { sealed: true });
  await table.put(name, row);
  return { table, store: state.store };
}

test('a key that was stored in format 1 is still accepted, as the same caller', async () => {
  const { row, suffix } = sample.key;
  const { table, store } = await tableWith(row.id, row);
  expect(
    new ApiKeys(table, store, 'https://gateway.example.com', { log }).accept(`portico_key_${suffix}`),
  ).toMatchObject({
    caller: { subject: 'key:nightly', machine: true, claims: { groups: ['jobs'] }, scopes: new Set(['crm']) },
    endpoints: ['wiki'],
  });
});

test('changes to a server of the file that were stored in format 1 still apply', async () => {
  const { row, inFile } = sample.serverChanges;
  const { table } = await tableWith('wiki', row);
  const served = new FileChanges(table, log, () => undefined).apply('wiki', server.parse(inFile));
  expect(served).toMatchObject({ headers: { 'x-api-key': 'new' }, exclude: ['wipe'] });
});
