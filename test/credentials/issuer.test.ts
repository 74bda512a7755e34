import http from 'node:http';
import net from 'node:net';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { Issuer } from '../../src/credentials/issuer/issuer.ts';
import { Outbound } from '../../src/net/outbound.ts';
import { ByteBudget } from '../../src/runtime/byte-budget.ts';
import { untilCancelled } from '../../src/runtime/timeout.ts';
import { refusedByStatus } from '../../src/upstream/faults.ts';
import { stopAll, stoppable } from '../support/cleanup.js';
import { LOOPBACK, listen } from '../support/ports.js';

afterAll(stopAll);

test.each(['challenge', 'redirect', 'issuer'])(
  "a name in a server's %s that resolves to a private address is never dialled",
  async (step) => {
    let dialled = 0;
    const internal = net.createServer((socket) => socket.destroy(void dialled++));
    await new Promise((resolve) => internal.listen(0, LOOPBACK, resolve));
    stoppable(() => internal.close());
    const lure = `https://public-looking.test:${internal.address().port}`;
    const { origin } = await listen(
      http.createServer((_, response) =>
        step === 'redirect'
          ? response.writeHead(302, { location: lure }).end()
          : response.end(JSON.stringify({ resource: origin, authorization_servers: [lure] })),
      ),
    );
    const resolved = [];
    const resolve = async (host) => resolved.push(host) && [{ address: LOOPBACK, family: 4 }];
    const outbound = new Outbound({ connect: 5000 }, {}, resolve);
    stoppable(() => outbound.close());
    const challenge = `Bearer resource_metadata="${step === 'challenge' ? lure : origin}/metadata"`;
    const transport = { send: () => Promise.reject(refusedByStatus('crm', 401, challenge)) };
    const context = { name: 'crm', entry: { url: [`${origin}/mcp`] }, outbound, budget: new ByteBudget(1, 1) };

    await expect(new Issuer({ type: 'oauth' }, transport, context).discover()).rejects.toThrow('not a public address');
    expect([new Set(resolved), dialled]).toEqual([new Set(['public-looking.test']), 0]);
  },
);

test('a server that ignores the search for its issuer is not said to have run the call', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const transport = { send: (call) => untilCancelled(call.cancellation) };
  const context = { name: 'crm', entry: {}, outbound: {}, budget: new ByteBudget(1, 1) };
  const failure = new Issuer({ type: 'oauth', allowPrivate: true }, transport, context)
    .discover()
    .catch((error) => error);
  await vi.runAllTimersAsync();
  expect(await failure).toMatchObject({ kind: 'server_timeout', message: expect.stringContaining('Try again') });
});
