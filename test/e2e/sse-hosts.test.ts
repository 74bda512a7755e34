import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { send } from '../support/http.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';
import { hasRedis } from '../support/redis.js';
import { connectSse } from '../support/sdk-clients.js';
import { SseHost } from '../support/sse-host.js';
import { until } from '../support/until.js';

const TOOLS_CHANGED = 'notifications/tools/list_changed';

describe('a host that speaks only HTTP+SSE', () => {
  let mock, cluster, token, a, b;
  /** Its stream is on one replica, and its POSTs go to the other. */
  const connect = (options) => SseHost.connect(`${a}/sse/wiki`, { token, postTo: b, ...options });
  const mint = async (...args) => (await cluster.cli('token', ...args)).stdout.trim();
  const held = (count) => until(() => mock.received('hold')[count]);

  beforeAll(async () => {
    const on = { hold() {}, large: () => textResult('x'.repeat(3_000_000)) };
    mock = await startMockServer({
      on,
      tools: ['echo', 'hold', 'large', 'secret', 'scarce'].map((name) => tool(name)),
    });
    const config = {
      mcpServers: { wiki: { url: mock.url } },
      rules: [{ tool: 'secret', action: 'deny' }, { action: 'allow' }],
      limits: [{ name: 'scarce', tool: 'scarce', max: 1, window: '1h' }],
    };
    cluster = await startCluster(config, { embedded: !hasRedis });
    token = await cluster.token();
    [a, b = a] = cluster.replicas.map((replica) => replica.directUrl);
  });
  afterAll(stopAll);

  test('is pointed to metadata that names the URL that it used', async () => {
    for (const path of ['/sse', '/sse/wiki']) {
      const { status, headers } = await send(cluster.url + path);
      const [, metadata] = /resource_metadata="([^"]+)"/.exec(headers['www-authenticate']);
      expect([status, (await send(metadata)).json.resource]).toEqual([401, cluster.url + path]);
    }
  });

  test('gets large and small results on its stream, with one audit record for each call', async () => {
    const host = await connect({ token: await cluster.token('audited') });
    expect((await host.call('large', { text: 'y'.repeat(1_000_000) })).result.content[0].text).toHaveLength(3_000_000);
    const { headers } = await host.post({ id: 'last', method: 'tools/call', params: { name: 'echo' } });
    const records = () => cluster.audit.filter(({ requestId }) => requestId === headers['x-request-id']);
    await expect.poll(records).toMatchObject([{ subject: 'audited', server: 'wiki', name: 'echo', outcome: 'ok' }]);
  });

  test('uses merged names at /sse', async () => {
    const client = await connectSse(`${cluster.url}/sse`, { token });
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain('wiki__echo');
    await client.close();
  });

  test('meets rules and limits as errors on its stream, which stays usable', async () => {
    const host = await connect();
    expect((await host.call('secret')).error).toBeDefined();
    expect(mock.received('secret')).toEqual([]);
    await host.call('scarce');
    expect((await host.call('scarce')).error.code).toBe(-31429);
    expect((await host.call('echo')).result).toEqual(textResult('{}'));
  });

  test('shares its stream with no other caller or endpoint, and needs a token for each message', async () => {
    const host = await connect();
    const ping = async (options) => (await host.post({ id: 'stray', method: 'ping' }, options)).status;
    expect(await ping({ token: await cluster.token('user-b') })).toBe(404);
    expect(await ping({ path: host.path.replace('/wiki', '') })).toBe(404);
    expect(await ping({ path: `${host.path}x` })).toBe(404);
    expect(await ping({ token: null })).toBe(401);
    expect(await ping({ path: '/sse/wiki' })).toBe(404);
    expect((await host.post({ method: 'tools/call', params: { name: 'echo' } })).status).toBe(400);
    await host.request('ping');
    expect(host.messages.filter(({ id }) => id === 'stray')).toEqual([]);
  });

  test('has its calls cancelled when it closes its stream', async () => {
    const [host, count] = [await connect(), mock.received('hold').length];
    await host.post({ id: 'held', method: 'tools/call', params: { name: 'hold' } });
    const call = await held(count);
    host.stream.destroy();
    await until(() => call.cancelled);
    expect((await host.post({ id: 'late', method: 'ping' })).status).toBe(404);
  });

  test('keeps its stream past its token, and hears of changes again once it posts with a new one', async () => {
    const host = await connect({ token: await mint('--user', 'brief', '--ttl', '3s') });
    const subscriptions = () => cluster.audit.filter((line) => line.subject === 'brief' && /listen/.test(line.method));
    await until(() => subscriptions().length > 0);
    host.token = await cluster.token('brief');
    expect((await host.call('echo')).result).toBeDefined();
    await expect.poll(() => host.messages.map(({ method }) => method)).toContain(TOOLS_CHANGED);
  });

  test('loses its stream when it is revoked', async () => {
    const host = await connect({ token: await cluster.token('leaver') });
    await cluster.admin('/api/revocations', { body: { subject: 'leaver' } });
    await until(() => host.stream.closed);
  });

  test.skipIf(!hasRedis)('goes on when the store is emptied', async () => {
    const host = await connect();
    await cluster.redis.command('flushall');
    await until(async () => (await host.request('logging/setLevel', { level: 'info' })).result);
  });

  test('gets the result of a call from a replica that is draining, before its stream ends', async () => {
    const [host, count] = [await connect(), mock.received('hold').length];
    const result = host.call('hold');
    const call = await held(count);
    const [holder] = cluster.replicas;
    const exited = holder.kill('SIGTERM');
    await expect.poll(async () => (await holder.admin('/readyz')).status).toBe(503);
    call.reply(textResult('done'));
    expect((await result).result).toEqual(textResult('done'));
    expect(await exited).toMatchObject({ code: 0 });
    await holder.start();
  });

  test('goes on after a restart, though the official client reopens its stream with no initialize', async () => {
    const client = await connectSse(`${a}/sse/wiki`, { token });
    await cluster.replicas[0].restart();
    expect(await until(() => client.callTool({ name: 'echo' }).catch(() => false))).toEqual(textResult('{}'));
  });
});
