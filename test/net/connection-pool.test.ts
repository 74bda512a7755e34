import http from 'node:http';
import { afterAll, expect, test } from 'vitest';
import { ConnectionPool } from '../../src/net/connection-pool.ts';
import { stopAll, stoppable } from '../support/cleanup.js';
import { listen } from '../support/ports.js';

afterAll(stopAll);

async function startPool() {
  const server = http.createServer((request, response) => {
    if (request.url === '/stream') response.flushHeaders();
    else if (request.url === '/break') response.destroy();
    else response.writeHead(200, { connection: request.url === '/last' ? 'close' : 'keep-alive' }).end('ok');
  });
  const pool = new ConnectionPool((await listen(server)).origin, { connect: {} });
  stoppable(() => pool.destroy());
  const open = (path, signal?) => pool.request({ method: 'GET', path, signal });
  return { pool, open, get: async (path, signal?) => (await open(path, signal)).body.text() };
}

test('no request waits behind an open stream, however earlier ones ended', async () => {
  const { open, get } = await startPool();
  for (const end of [() => get('/'), () => get('/last'), () => get('/break'), () => get('/', AbortSignal.abort())]) {
    await get('/');
    await end().catch(() => {});
    await new Promise(setImmediate);
    (await open('/stream')).body.on('error', () => {});
    expect(await Promise.all([get('/'), get('/')])).toEqual(['ok', 'ok']);
  }
});

test('a pool that was destroyed opens no connection', async () => {
  const { pool, get } = await startPool();
  await pool.destroy();
  await expect(get('/')).rejects.toThrow(/destroyed/);
});
