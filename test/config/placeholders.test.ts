import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { fillPerCaller, perCallerUses } from '../../src/config/per-caller.ts';
import { secretsOf } from '../../src/config/secrets.ts';
import { stopAll, tempFolder } from '../support/cleanup.js';

afterAll(stopAll);

const folder = tempFolder().path;
const load = (config, env = {}) =>
  parseConfig(JSON.stringify({ mcpServers: {}, ...config }), join(folder, 'portico.yaml'), { env });
const stdio = (entry, env) => load({ mcpServers: { a: { command: 'a', ...entry } } }, env).config.mcpServers.a;

test.each([
  ['text\n', 'text'],
  ['\uFEFFtext\r\n', 'text'],
  ['two\nlines\n\n', 'two\nlines\n'],
  ['${NOT_FILLED} $&', '${NOT_FILLED} $&'],
])('a file that holds %j gives %j', (content, value) => {
  writeFileSync(join(folder, 'value'), content);
  expect(load({ admin: { token: '${file:value}' } }).config.admin.token).toBe(value);
});

test('a file gives a number too, and a variable may name its folder', () => {
  writeFileSync(join(folder, 'port'), '8123\n');
  expect(load({ listen: { port: '${file:${DIR}/port}' } }, { DIR: folder }).config.listen.port).toBe(8123);
});

test('a file that is missing or empty is named', () => {
  writeFileSync(join(folder, 'empty'), '\n');
  expect(() => load({ secret: '${file:absent}' })).toThrow(
    /:1: secret needs a file .*absent: There is no such file\.$/,
  );
  expect(() => load({ secret: '${file:empty}' })).toThrow(/secret needs the file .*empty, which is empty\.$/);
});

test('a default may hold a placeholder or braces', () => {
  const args = ['${A:-${B}}', '${UNSET:-${B}}', '${UNSET:-{"a":1}}'];
  expect(stdio({ args }, { A: 'a', B: 'b' }).args).toEqual(['a', 'b', '{"a":1}']);
});

test.each([
  '${vault:secret/data/portico#the-signing-key}',
  '${{ secrets.PORTICO_SIGNING_SECRET }}',
  '${file:/run/secrets/portico-signing-secret',
  '${PORTICO-SIGNING-SECRET-FOR-PRODUCTION}',
  '${callerHome}/and-enough-characters-to-pass',
  '${personal:a-name-of-enough-characters}',
  '$PORTICO_SIGNING_SECRET_FOR_PRODUCTION',
  '{{ portico_signing_secret_for_production }}',
  '$(cat /run/secrets/portico-signing-secret)',
])('%s never becomes a secret', (text) => {
  expect(() => load({ secret: [text] })).toThrow(/secret\[0\]/);
  expect(() => load({ admin: { token: text } })).toThrow(/admin.token/);
});

test("a script in a program's arguments keeps its own placeholders", () => {
  const args = ['echo ${1} ${name%.*} ${#list[@]} ${name:0:3} ${name:?unset} ${', '`${a.b}`'];
  expect(stdio({ args }).args).toEqual(args);
  expect(() => stdio({ args: ['--key=${vault:key}'] })).toThrow(/args\[0\] has a \$\{…\} that Portico does not know/);
  expect(() => stdio({ env: { KEY: '${user_config.key}' } })).toThrow(/env.KEY has a/);
  expect(stdio({ env: { FORMAT: '$${time:iso}' } }).env.FORMAT).toBe('${time:iso}');
});

test("the caller's home is filled in later, and only where it was written as a placeholder", () => {
  const entry = stdio(
    { args: ['${callerHome}/a', '$${callerHome}', '${TEXT}'] },
    { TEXT: '${callerHome}', callerHome: '/x' },
  );
  expect(perCallerUses(entry)).toEqual({ callerHome: true, personal: [] });
  expect(entry.args.map((arg) => fillPerCaller(arg, { callerHome: '/h/$&' }))).toEqual([
    '/h/$&/a',
    '${callerHome}',
    '${callerHome}',
  ]);
});

test('a server that asks for a value in its arguments is left out with an error, and the others are served', () => {
  const mcpServers = { db: { command: 'db', args: ['${input:dsn}'] }, wiki: { url: 'http://wiki' } };
  const { config, serverErrors } = load({ mcpServers, groups: { all: { servers: ['db', 'wiki'] } } });
  expect([Object.keys(config.mcpServers), config.groups.all.servers]).toEqual([['wiki'], ['wiki']]);
  expect(serverErrors).toEqual([expect.stringMatching(/mcpServers.db.args\[0\] asks each person for "dsn"/)]);
});

test("an entry's secrets include what variables put into its arguments", () => {
  const entry = stdio({ args: ['--token=${TOKEN}', 'plain'], env: { KEY: 'written' } }, { TOKEN: 'filled' });
  expect(secretsOf({ ...entry })).toEqual(['written', 'filled']);
});
