import { execFile } from 'node:child_process';
import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { PORTICO, startGateway } from '../support/gateway.js';
import { ModernHost } from '../support/modern-host.js';
import { NodeProcess } from '../support/node-process.js';
import { isRunning, said, stdioNotebook } from '../support/notebooks.js';
import { freePort } from '../support/ports.js';
import { hasRedis } from '../support/redis.js';
import { connectModern } from '../support/sdk-clients.js';
import { fixtureStdio, officialStdio } from '../support/servers.js';
import { until } from '../support/until.js';

const [noisy, broken, capped] = [stdioNotebook('banner'), stdioNotebook('broken'), stdioNotebook()];
const [granted, outside] = [realpathSync(tempFolder().path), realpathSync(tempFolder().path)];
const USERS = ['user-a', 'user-b', 'user-c'];
let cluster;

beforeAll(async () => {
  const files = { ...officialStdio('filesystem', granted), protocol: 'legacy' };
  const mcpServers = {
    noisy: { ...noisy.entry, env: { GIVEN: 'yes' } },
    broken: { ...broken.entry, protocol: 'legacy' },
    capped: { ...capped.entry, protocol: 'legacy' },
    missing: { command: join(outside, 'no-such-program') },
    modern: { ...fixtureStdio('modern'), shared: true },
    files,
    rooted: { ...files, roots: true },
  };
  const options = { embedded: !hasRedis, env: { GATEWAY_SECRET: 'not for children' } };
  cluster = await startCluster({ mcpServers, bounds: { processes: 2 } }, options);
  await Promise.all(USERS.map((user) => cluster.token(user)));
});
afterAll(stopAll);

test('a banner and a flood on stderr are logged within bounds, and the server keeps working', async () => {
  const host = await cluster.host('noisy');
  expect((await host.call('flood')).result.content).toEqual([]);
  expect(said(await host.call('count')).count).toBe(1);
  await expect.poll(() => cluster.logs.some(({ skipped }) => skipped > 0)).toBe(true);
  expect(cluster.logs).toContainEqual(expect.objectContaining({ stream: 'stdout', text: 'Notebook 1.0 is listening' }));
  expect(cluster.logs).toContainEqual(expect.objectContaining({ server: 'noisy', stream: 'stderr', text: 'noise' }));
  expect(cluster.logs.length).toBeLessThan(2000);
});

test("a process gets its own variables and a minimal base, and none of the gateway's", async () => {
  const env = (await (await cluster.host('noisy')).call('env')).result.structuredContent;
  expect(env).toMatchObject({ GIVEN: 'yes', PATH: process.env.PATH });
  expect(env.GATEWAY_SECRET).toBeUndefined();
});

test('pretty-printed JSON with a request on a line of its own is one message and one call', async () => {
  const host = await cluster.host('noisy');
  const inner = '{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{"name":"crash"}}';
  const params = { name: 'count', arguments: { inner: 0 } };
  const body = host.prepare('tools/call', params).body.replace('"inner":0', `"inner":\r\n${inner}\n`);
  for (const _ of cluster.replicas)
    expect(said(await host.request('tools/call', params, { body })).count).toBeGreaterThan(0);
  expect(noisy.received('count').at(-1).params.arguments.inner.id).toBe(99);
  expect(noisy.received('crash')).toEqual([]);
});

test('a crash fails the call with its exit code, and the next call finds a new process', async () => {
  const host = await cluster.host('noisy');
  expect((await host.call('crash')).error.message).toContain('exited with code 3');
  expect(said(await host.call('count')).count).toBe(1);
  expect(noisy.received('crash')).toHaveLength(1);
});

test('a program that cannot start says so, and is started ever more slowly', async () => {
  expect((await (await cluster.host('missing')).request('tools/list')).error.message).toContain('could not be started');
  const host = await cluster.replicas[0].host('broken');
  for (let i = 0; i < 5; i++) expect((await host.request('tools/list')).error.message).toContain('exited with code 7');
  const starts = broken.received('started').map(({ at }) => at);
  expect(starts[4] - starts[3]).toBeGreaterThanOrEqual(600);
});

test('past the cap the longest idle process is closed, and with none idle the refusal names shared: true', async () => {
  const [a, b, c] = await Promise.all(USERS.map((user) => cluster.replicas[0].host('capped', { user })));
  const pids = [];
  for (const host of [a, b, a, c]) pids.push(said(await host.call('count')).pid);
  expect(pids.map(isRunning)).toEqual([true, false, true, true]);

  const leave = new AbortController();
  const busy = [a, c].map((host) => host.call('hang', {}, { signal: leave.signal }).catch(() => {}));
  await expect.poll(() => capped.received('hang')).toHaveLength(2);
  expect((await b.call('count')).error.message).toContain('shared: true');
  leave.abort();
  await Promise.all(busy);
});

test("one caller's many processes close its own, and no other caller's", async () => {
  const notebook = stdioNotebook();
  const mcpServers = { notes: { ...notebook.entry, protocol: 'legacy' } };
  const gateway = await startGateway({ mcpServers, bounds: { processes: 4 } });
  const [quiet, greedy] = await Promise.all(USERS.map((user) => gateway.host('notes', { user })));
  await quiet.call('count');
  for (const capabilities of [{}, { sampling: {} }, { elicitation: {} }, { sampling: { tools: {} } }]) {
    expect(said(await greedy.call('count', {}, { capabilities })).count).toBe(1);
  }
  expect(said(await quiet.call('count')).count).toBe(2);
});

test('a shared modern server is one process for every caller and replica', async () => {
  const [a, b] = await Promise.all(USERS.map((user) => cluster.host('modern', { user })));
  const waits = async () => (await b.call('count_waits')).result.structuredContent;
  const leave = new AbortController();
  const waiting = a.call('wait_for_cancellation', {}, { signal: leave.signal }).catch(() => {});
  await expect.poll(waits).toEqual({ started: 1, cancelled: 0 });
  leave.abort();
  await waiting;
  await expect.poll(waits).toEqual({ started: 1, cancelled: 1 });
  expect(await waits()).toEqual({ started: 1, cancelled: 1 });
  expect(await cluster.metric('portico_server_sessions', { server: 'modern' })).toBe(1);
});

test("a host's roots replace the operator's folder only with roots: true", async () => {
  const path = join(outside, 'private.txt');
  writeFileSync(path, 'private');
  const prepare = (client) =>
    client.setRequestHandler('roots/list', () => ({ roots: [{ uri: pathToFileURL(outside).href }] }));
  const options = { token: await cluster.token(), capabilities: { roots: {} }, prepare };
  const [files, rooted] = await Promise.all(
    ['files', 'rooted'].map((name) => connectModern(cluster.endpoint(name), options)),
  );
  const read = async (client) =>
    (await client.callTool({ name: 'read_text_file', arguments: { path } })).content[0].text;
  expect(await read(files)).toContain('Access denied');
  await expect.poll(() => read(rooted)).toBe('private');
  expect(await read(files)).toContain('Access denied');
});

test.concurrent.each(['SIGTERM', 'SIGKILL'])(
  'no child or grandchild outlives a gateway that gets %s',
  async (signal) => {
    const gateway = await startGateway({
      mcpServers: { notes: { ...stdioNotebook().entry, shared: true, protocol: 'legacy' } },
    });
    const { pids } = (await (await gateway.host('notes')).call('dig')).result.structuredContent;
    expect(pids.map(isRunning)).toEqual([true, true]);
    await gateway.kill(signal);
    await until(() => !pids.some(isRunning));
  },
);

test('portico serve -- COMMAND puts one stdio server online', async () => {
  const cwd = tempFolder().path;
  const [port, adminPort] = [await freePort(), await freePort()];
  const { command, args } = stdioNotebook().entry;
  const flags = ['--port', `${port}`, '--admin-port', `${adminPort}`, '--name', 'notes'];
  const serve = new NodeProcess([PORTICO, 'serve', ...flags, '--', command, ...args], { cwd });
  await serve.ready(() => serve.stderr.includes('/mcp/notes'));
  const { stdout } = await promisify(execFile)(process.execPath, [PORTICO, 'token'], { cwd });
  const host = new ModernHost(`http://localhost:${port}/mcp/notes`, { token: stdout.trim() });
  expect([said(await host.call('count')).count, said(await host.call('count')).count]).toEqual([1, 2]);
});
