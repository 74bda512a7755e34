import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { keeper } from '../support/keeper.js';
import { said } from '../support/notebooks.js';

const env = {
  API_KEY: 'sk-live/0123456789"abcdef',
  PIN: '4711',
  DATABASE: 'postgres://app:p%40ssw0rd-xyz@db/app',
  PEM: '-----BEGIN KEY-----\nMIIEvQIBADANBgkq\n-----END KEY-----',
  VERBOSE: 'true',
};
let gateway;

beforeAll(async () => {
  const mcpServers = {
    talker: { ...keeper('--api-token', 'literal-token-value', '--url=${FROM_VARIABLE}'), env },
    legacy: { ...keeper('bom'), timeout: '10s' },
    modern: { ...keeper('bom', 'modern'), timeout: '10s' },
    wide: keeper('utf16'),
  };
  gateway = await startGateway({ mcpServers }, { env: { FROM_VARIABLE: 'value-of-a-variable' } });
});
afterAll(stopAll);

let printed = 0;
async function logged(text, stream) {
  const mark = `line ${++printed}: `;
  await (await gateway.host('talker')).call('print', { text: mark + text, stream });
  const line = () => gateway.logs.find((each) => each.text?.startsWith(mark));
  await expect.poll(line).toBeDefined();
  return line().text.slice(mark.length);
}

test.each([
  [`key=${env.API_KEY}.`, 'key=[hidden].'],
  [JSON.stringify({ key: env.API_KEY }), '{"key":"[hidden]"}'],
  [`?key=${encodeURIComponent(env.API_KEY)}`, '?key=[hidden]'],
  ['pin 4711, port 47110, verbose true', 'pin [hidden], port 47110, verbose true'],
  ['bad password p@ssw0rd-xyz', 'bad password [hidden]'],
  ['MIIEvQIBADANBgkq', '[hidden]'],
  ['literal-token-value value-of-a-variable', '[hidden] [hidden]'],
])('a server that prints %s has it logged as %s', async (text, expected) => {
  expect([await logged(text, 'stderr'), await logged(text, 'stdout')]).toEqual([expected, expected]);
});

test.each(['stderr', 'stdout'])('a long line on %s is not cut in the middle of a secret', async (stream) => {
  expect(await logged(env.API_KEY.repeat(400), stream)).toMatch(/^(\[hidden\])+…$/);
});

test.each(['legacy', 'modern'])("a byte-order mark before a %s server's output is skipped", async (name) => {
  expect(said(await (await gateway.host(name)).call('remember', { value: 'é' }))).toBe('é');
});

test('a server that writes UTF-16 fails at once, with the cause', async () => {
  expect((await (await gateway.host('wide')).call('recall')).error.message).toMatch(/"wide" writes UTF-16/);
});
