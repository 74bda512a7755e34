import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll, stoppable, tempFolder } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startMockServer, textResult } from '../../support/mock-server.js';
import { said, startNotebook } from '../../support/notebooks.js';
import { freePort, LOOPBACK } from '../../support/ports.js';
import { until } from '../../support/until.js';

const MIB = 2 ** 20;
const DELAY_MS = 20;
const OTHER_LOOPBACK = '127.0.0.2';
const addressFile = join(tempFolder().path, 'address');
/** Makes the gateway resolve `wiki.test` to the address in a file. */
const RESOLVER = `import dns from 'node:dns'; import fs from 'node:fs'; const { lookup } = dns;
  dns.lookup = (name, ...rest) => lookup(name === 'wiki.test' ? fs.readFileSync(${JSON.stringify(addressFile)}, 'utf8') : name, ...rest);`;

/** Puts a server 20 ms away, and closes each connection after `idleMs` without saying that it will. */
async function startIdleCloser(server, idleMs) {
  const front = { port: await freePort(), connections: 0 };
  const listener = createServer((socket) => {
    front.connections++;
    const back = connect(server.port, LOOPBACK).on('error', () => {});
    const later = (action) => setTimeout(action, DELAY_MS);
    back.setTimeout(idleMs, () => back.destroy());
    back.on('data', (data) =>
      later(() => socket.write(data.toString('latin1').replace(/^keep-alive:.*\r\n/im, ''), 'latin1')),
    );
    back.on('close', () => later(() => socket.end()));
    socket.on('data', (data) => later(() => back.write(data)));
    socket.on('error', () => {}).on('close', () => back.destroy());
  }).listen(front.port, LOOPBACK);
  stoppable(() => listener.close());
  return Object.assign(front, { url: `http://${LOOPBACK}:${front.port}/mcp` });
}

let gateway, closing, notebook, steady, oldHome, newHome, large;

beforeAll(async () => {
  [closing, oldHome, large] = await Promise.all([1, 2, 3].map(() => startMockServer()));
  notebook = await startNotebook();
  steady = await startIdleCloser(await startMockServer(), 60_000);
  newHome = http.createServer(async (request, response) => {
    const { id } = JSON.parse(Buffer.concat(await request.toArray()));
    const result = { resultType: 'complete', ...textResult('moved') };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  newHome.listen(oldHome.port, OTHER_LOOPBACK);
  stoppable(() => newHome.close().closeAllConnections());
  writeFileSync(addressFile, LOOPBACK);
  const mcpServers = {
    modern: { url: (await startIdleCloser(closing, 600)).url },
    legacy: { url: (await startIdleCloser(notebook, 400)).url },
    steady: { url: steady.url },
    moving: { url: `http://wiki.test:${oldHome.port}/mcp` },
    large: { url: large.url },
  };
  const nodeArgs = ['--import', `data:text/javascript,${encodeURIComponent(RESOLVER)}`];
  const bounds = { bufferedBytes: '16MiB', callerShare: 1 };
  gateway = await startGateway({ mcpServers, bounds }, { nodeArgs, env: { NO_PROXY: '*', no_proxy: '*' } });
});
afterAll(stopAll);

describe.concurrent('connections to a server', () => {
  test.each([
    ['modern', 600, 'echo', () => closing],
    ['legacy', 400, 'count', () => notebook],
  ])(
    'lose no call, and run none twice, when a %s server closes idle ones unannounced',
    async (name, idleMs, tool, server) => {
      const host = await gateway.host(name);
      const replies = [await host.call(tool)];
      // Each pause makes the call leave at about the moment that the server closes.
      for (let early = 60; early > 0; early -= 6) {
        await sleep(idleMs - early);
        replies.push(await host.call(tool));
      }
      expect(replies.flatMap(({ error }) => error ?? [])).toEqual([]);
      expect(server().received(tool)).toHaveLength(replies.length);
    },
  );

  test('are reused after a pause, once the server is seen to keep them', async () => {
    const host = await gateway.host('steady');
    await until(async () => {
      const before = steady.connections;
      await sleep(300);
      await host.call('echo');
      return steady.connections === before;
    });
  });

  test('follow its name to a new address, though the old one stays up and busy', { timeout: 60_000 }, async () => {
    const host = await gateway.host('moving');
    expect(said(await host.call('echo'))).toEqual({});
    writeFileSync(addressFile, OTHER_LOOPBACK);
    await until(async () => (await host.call('echo')).text.includes('moved'), 'a call at the new address', 30_000);
  });
});

test('small calls keep their results while large replies fill the byte budget', async () => {
  const held = () => large.received('fill');
  large.on.fill = ({ response }) =>
    void response.writeHead(200, { 'content-type': 'application/json' }).write('{"x":"');
  large.on.small = () => undefined;
  const [greedy, other] = await Promise.all(['user-a', 'user-b'].map((user) => gateway.host('large', { user })));
  const sizes = [100, 60_000, MIB / 2];
  const small = sizes.map((size) => other.call('small', { size }));
  const filling = Array.from({ length: 8 }, () => greedy.call('fill'));
  await until(() => held().length === filling.length && large.received('small').length === sizes.length);

  // Each reply grows until it is refused or has taken its piece, so that almost no room is left.
  for (const [index, { response }] of held().entries()) {
    await new Promise((resolve) =>
      response.write('x'.repeat([8, 4, 1.9, 1.5, 0.3, 0.2, 0.05, 0.04][index] * MIB), resolve),
    );
    await gateway.admin('/readyz');
  }
  for (const exchange of large.received('small'))
    exchange.reply(textResult('x'.repeat(exchange.params.arguments.size)));
  expect((await Promise.all(small)).map(({ result, error }) => error ?? result.content[0].text.length)).toEqual(sizes);
  for (const { response } of held()) response.destroy();
  await Promise.all(filling);
});
