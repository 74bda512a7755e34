import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { fillPerCaller } from '../../src/config/per-caller.ts';
import { bindingOf } from '../../src/credentials/sources/personal/binding.ts';
import { PERSONAL_VALUES } from '../../src/credentials/sources/personal/personal-values.ts';

const load = (file, name = 'portico.json') => parseConfig(JSON.stringify(file), name, { env: {} });

test("VS Code's inputs label the form", () => {
  const inputs = [
    { type: 'promptString', id: 'key', description: 'Jira token', password: true },
    { type: 'pickString', id: 'site', options: ['eu', { label: 'America', value: 'us' }] },
    { type: 'promptString', id: 'unused' },
  ];
  const servers = { jira: { command: 'jira', env: { KEY: '${input:key}', SITE: '${input:site}' } } };
  const personal = { key: { label: 'Jira token', secret: true }, site: { help: 'One of: eu, us', secret: false } };
  expect(load({ inputs, servers }, '.vscode/mcp.json').config.mcpServers.jira.personal).toEqual(personal);
  expect(load({ mcp: { inputs, servers } }, '.vscode/settings.json').config.mcpServers.jira.personal).toEqual(personal);
});

test.each([
  [{ command: 'x', env: { KEY: '${personal:key}' }, shared: true }, "everyone one person's values"],
  [{ command: 'x', env: { NODE_OPTIONS: '${personal:key}' } }, 'cannot be personal'],
  [{ command: 'x', env: { KEY: '${personal:key}' }, personal: { kye: {} } }, 'is not used'],
  [{ url: 'https://x.example', headers: { key: '${personal:key}' }, auth: { type: 'oauth' } }, 'Choose one'],
])('%j is not served', (entry, problem) => {
  const { config, serverErrors } = load({ mcpServers: { x: entry } });
  expect([config.mcpServers, serverErrors]).toEqual([{}, [expect.stringContaining(problem)]]);
});

test('a value in a URL cannot name another host', () => {
  const url = fillPerCaller('postgres://me:${personal:p}@db/app', { personal: { p: 'x@other/#' } });
  expect(new URL(url).host).toBe('db');
});

test("a new version or flag keeps people's values, and another program does not", () => {
  const of = (...args) => bindingOf({ name: 'jira', entry: { command: 'npx', args } });
  expect(of('-y', '@acme/jira@2.0.0', '--read-only')).toBe(of('@acme/jira'));
  expect(of('@other/jira')).not.toBe(of('@acme/jira'));
});

test('values that were stored in the first format are still found and read', () => {
  const record = JSON.parse(readFileSync(new URL('../fixtures/personal-record.json', import.meta.url), 'utf8'));
  const entries = [
    { command: 'npx', args: ['-y', '@acme/jira'] },
    { url: ['https://jira.example/mcp'], args: [] },
  ];
  expect([PERSONAL_VALUES.prefix, PERSONAL_VALUES.schema.parse(record)]).toEqual(['personal:', record]);
  expect(entries.map((entry) => bindingOf({ name: 'jira', entry }))).toEqual([
    'UfSZmX2y1kC587OkiACPLg',
    'XQaNRMaloOkfDmwtLmPLKQ',
  ]);
});
