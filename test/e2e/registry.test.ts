import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { hasRedis } from '../support/redis.js';

const KEY = 'key-that-must-stay-hidden';

let mock;
beforeAll(async () => {
  mock = await startMockServer({ tools: [tool('echo'), { name: 'broken' }] });
});
afterAll(stopAll);

describe.each(hasRedis ? ['Redis', 'embedded'] : ['embedded'])('with %s state', (kind) => {
  let cluster;
  const put = (name, body, headers) => cluster.admin(`/api/servers/${name}`, { method: 'PUT', body, headers });
  const remove = (name, headers) => cluster.admin(`/api/servers/${name}`, { method: 'DELETE', headers });

  beforeAll(async () => {
    const config = { mcpServers: { wiki: { url: mock.url } }, groups: { team: { servers: ['wiki'] } } };
    cluster = await startCluster(config, { embedded: kind === 'embedded' });
  });

  test('a registered server is soon callable on every replica, is announced, and survives a restart', async () => {
    const last = cluster.replicas.at(-1);
    const host = await last.host('new-crm');
    const stream = await (await last.host()).listen({ toolsListChanged: true });
    await stream.next();
    const added = await put('New%20CRM', { url: `${mock.url}?key=${KEY}`, headers: { 'x-api-key': KEY } });
    expect([added.status, added.json]).toEqual([201, { name: 'new-crm' }]);
    await expect.poll(async () => (await host.call('echo')).status, { timeout: 1000 }).toBe(200);
    expect((await stream.next()).method).toBe('notifications/tools/list_changed');
    await expect
      .poll(() => cluster.audit)
      .toContainEqual(expect.objectContaining({ event: 'server.put', server: 'new-crm' }));

    await cluster.restart();
    expect((await host.call('echo')).result.content).toHaveLength(1);
    expect(mock.received('echo').at(-1).headers['x-api-key']).toBe(KEY);
  });

  test('its secrets are never read back, logged or stored in the clear', async () => {
    const { json, text } = await cluster.admin('/api/servers');
    expect(json.servers).toMatchObject([
      {
        name: 'wiki',
        source: 'file',
        health: 'up',
        era: 'modern',
        tools: [{ name: 'echo' }],
        withheld: [{ name: 'broken' }],
      },
      { name: 'new-crm', source: 'api', entry: { headers: { 'x-api-key': '(hidden)' } } },
    ]);
    const stored = cluster.redis
      ? JSON.stringify(await cluster.redis.command('hgetall', await cluster.redis.command('keys', '*rows:servers')))
      : readFileSync(`${cluster.replicas[0].folder}/.portico/state.mdb`, 'latin1');
    expect(stored).toContain('new-crm');
    expect(text + stored + JSON.stringify(cluster.logs)).not.toContain(KEY);
  });

  test('a write holds only against the version that was read', async () => {
    const { etag } = (await cluster.admin('/api/servers/new-crm')).headers;
    const taken = await put('new-crm', { url: mock.url }, { 'if-none-match': '*' });
    expect(taken).toMatchObject({ status: 412, text: expect.stringContaining('already a server') });
    expect((await put('absent', { url: mock.url }, { 'if-match': '*' })).status).toBe(412);
    const replaced = await put('new-crm', { url: mock.url }, { 'if-match': etag });
    expect(replaced.status).toBe(200);
    expect((await put('new-crm', { url: mock.url }, { 'if-match': etag })).status).toBe(412);
    expect((await remove('new-crm', { 'if-match': etag })).status).toBe(412);
    expect((await remove('new-crm', { 'if-match': replaced.headers.etag })).status).toBe(204);
    const host = await cluster.replicas.at(-1).host('new-crm');
    await expect.poll(async () => (await host.call('echo')).status).toBe(404);
  });

  test("the file's servers and groups cannot be replaced or removed", async () => {
    const replies = [await put('wiki', { url: mock.url }), await put('team', { url: mock.url }), await remove('wiki')];
    expect(replies.map(({ status }) => status)).toEqual([409, 409, 409]);
  });

  test.each([
    [{ command: 'true' }, /runs a program/],
    [{ url: 'http://127.0.0.1:1/', headers: { a: '${HOME}' } }, /names a variable/],
    [{ url: 'https://127.0.0.1:1/', tls: { ca: 'ca.pem' } }, /names a file/],
    [{ ulr: 'http://127.0.0.1:1/' }, /url/],
    ['{"url":', /not valid JSON/],
  ])('%j is refused', async (body, reason) => {
    expect(await put('bad', body)).toMatchObject({ status: 400, json: { error: expect.stringMatching(reason) } });
  });
});

test('a wrong admin token gets 401 on every route of the API', async () => {
  const gateway = await startGateway();
  const { paths } = JSON.parse(readFileSync('openapi/portico.json', 'utf8'));
  const routes = Object.entries(paths).filter(([path]) => path.startsWith('/api/'));
  expect(routes.length).toBeGreaterThan(3);
  for (const [path, operations] of [...routes, ['/api/unknown', { get: {} }]]) {
    for (const method of Object.keys(operations)) {
      const reply = await gateway.admin(path.replace(/[{}]/g, ''), {
        method,
        headers: { authorization: 'Bearer wrong' },
      });
      expect([path, method, reply.status]).toEqual([path, method, 401]);
    }
  }
});

test('without a token, the API is off on an address that other machines can reach', async () => {
  const gateway = await startGateway({ admin: { host: '0.0.0.0', token: undefined } });
  expect(await gateway.admin('/api/servers')).toMatchObject({
    status: 404,
    json: { error: expect.stringContaining('admin.token') },
  });
});
