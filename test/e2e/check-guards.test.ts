import { createServer } from 'node:http';
import { afterAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { freePort, listen } from '../support/ports.js';

afterAll(stopAll);

test('check tries each guard, and fails for those that would block every call', async () => {
  const service = createServer(({ url, headers }, response) => {
    if (url === '/silent') return;
    response.statusCode = headers['x-key'] === 'wrong' ? 401 : 200;
    response.end(url === '/unclear' ? '{"ok":true}' : '{"action":"block"}');
  });
  const { origin } = await listen(service);
  const guards = [
    { name: 'strict', url: origin },
    { name: 'down', url: `http://127.0.0.1:${await freePort()}/` },
    { name: 'locked', url: origin, headers: { 'x-key': 'wrong' } },
    { name: 'silent', url: `${origin}/silent`, timeout: '200ms' },
    { url: `${origin}/unclear`, on: ['result'] },
  ];
  const { code, stderr } = await (await startGateway({ guards })).cli('check').catch((error) => error);
  expect(stderr.split('\n').filter((line) => line.includes('  guard '))).toEqual([
    'ok    guard strict: It answers.',
    expect.stringMatching(/^FAIL +guard down: .*ECONNREFUSED/),
    expect.stringMatching(/^FAIL +guard locked: .*401/),
    expect.stringMatching(/^FAIL +guard silent: No answer within 200 ms/),
    expect.stringMatching(/^FAIL +guard guards\[4\]: The answer needs "action"/),
  ]);
  expect(code).toBe(1);
});
