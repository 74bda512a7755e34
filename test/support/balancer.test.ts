import http from 'node:http';
import { afterAll, expect, test } from 'vitest';
import { startBalancer } from './balancer.js';
import { stopAll } from './cleanup.js';
import { send } from './http.js';
import { listen } from './ports.js';

afterAll(stopAll);

test('a connection serves its next request after a reply that came before the body was read', async () => {
  const target = await listen(
    http.createServer(({ method }, response) => response.writeHead(method === 'POST' ? 413 : 200).end()),
  );
  const { url } = await startBalancer({ targets: [target.origin] });
  const options = { agent: new http.Agent({ keepAlive: true, maxSockets: 1 }), signal: AbortSignal.timeout(10_000) };

  expect((await send(url, { ...options, body: Buffer.alloc(16 * 2 ** 20) })).status).toBe(413);
  expect((await send(url, options)).status).toBe(200);
});
