import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { send } from '../../support/http.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { hasRedis } from '../../support/redis.js';

afterAll(stopAll);

describe.skipIf(!hasRedis)('keys, on two replicas', () => {
  let cluster, first, second, wiki;
  const post = (body) => first.admin('/api/keys', { body });
  const create = async (body) => (await post({ name: 'nightly', groups: ['jobs'], ...body })).json;
  const listed = async ({ id }) => (await first.admin('/api/keys')).json.keys.find((key) => key.id === id);
  const revoke = ({ id }) => first.admin(`/api/keys/${id}`, { method: 'DELETE' });
  const call = async ({ key }, endpoint = 'wiki', name = 'echo') =>
    (await second.host(endpoint, { token: key })).call(name);
  const listen = async ({ key }) => (await second.host('wiki', { token: key })).listen({ toolsListChanged: true });

  beforeAll(async () => {
    wiki = await startMockServer({ tools: [tool('echo'), tool('wipe')] });
    cluster = await startCluster({
      mcpServers: { wiki: { url: wiki.url }, crm: { url: wiki.url } },
      rules: [
        { tool: 'wipe', action: 'confirm' },
        { when: "'jobs' in claims.groups", action: 'allow' },
      ],
    });
    [first, second] = cluster.replicas;
  });

  test('a new key works at once on another replica, with its groups, and audit records name it', async () => {
    const key = await create();
    expect((await call(key)).result).toBeDefined();
    expect((await call(await create({ groups: ['other'] }))).result).toBeUndefined();
    const record = { event: 'call', subject: 'key:nightly', name: 'echo', outcome: 'ok' };
    await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining(record));
  });

  test('a key is shown once, is in neither the store nor the log, and shows its last use', async () => {
    const { key, ...shown } = await create({ name: 'Weekly report', ttl: '2d' });
    expect(Date.parse(shown.expiresAt) - Date.parse(shown.createdAt)).toBe(2 * 86_400_000);
    expect(await listed(shown)).toEqual(shown);
    await call({ key });
    await expect.poll(() => listed(shown)).toEqual({ ...shown, lastUsedAt: expect.any(String) });
    const tables = await cluster.redis.command('keys', '*api-key*');
    const stored = await Promise.all(tables.map((name) => cluster.redis.command('hgetall', name)));
    expect(JSON.stringify(stored)).toContain(shown.id);
    expect(JSON.stringify([stored, first.logs, second.logs])).not.toContain(key.slice(-32));
  });

  test.each(['wiki', 'Wiki', '/mcp/wiki'])('a key for the endpoint %s opens no other', async (endpoint) => {
    const key = await create({ endpoint });
    const replies = [await call(key), await call(key, 'crm'), await call(key, '', 'wiki__echo')];
    expect(replies.map(({ status }) => status)).toEqual([200, 401, 401]);
  });

  test('a key counts as a machine, so it cannot confirm its own call', async () => {
    const host = await second.host('wiki', { token: (await create()).key, capabilities: { elicitation: {} } });
    const reply = await host.call('wipe');
    expect([reply.result?.inputRequests, wiki.received('wipe')]).toEqual([undefined, []]);
    expect(reply.text).toMatch(/approv/);
  });

  test('revoking a key ends its stream on another replica, and leaves a key of the same name alone', async () => {
    const [old, replacement] = [await create(), await create()];
    const [ending, staying] = [await listen(old), await listen(replacement)];
    expect((await revoke(old)).status).toBe(204);
    await ending.finished;
    expect([(await call(old)).status, (await call(replacement)).status, staying.ended]).toEqual([401, 200, false]);
    expect([await listed(old), (await revoke(old)).status]).toEqual([undefined, 404]);
    staying.close();
  });

  test('a key ends when it expires, with its stream', async () => {
    const key = await create({ ttl: '2s' });
    const stream = await listen(key);
    expect(stream.status).toBe(200);
    await stream.finished;
    await expect.poll(async () => (await call(key)).text).toContain('expired');
  });

  test('a key does not open the admin API, and a made-up one opens nothing', async () => {
    const { key } = await create();
    const reply = await send(`${first.adminUrl}/api/keys`, { headers: { authorization: `Bearer ${key}` } });
    expect([reply.status, (await call({ key: `${key.slice(0, -4)}zzzz` })).status]).toEqual([401, 401]);
  });

  test.each([
    [{}, 'name'],
    [{ name: '  ' }, 'name'],
    [{ name: 'a\nb' }, 'line break'],
    [{ name: 'a', ttl: 30 }, 'a number and a unit'],
    [{ name: 'a', ttl: '99999999d' }, 'at most'],
    [{ name: 'a', endpoint: 'absent' }, 'no such endpoint'],
    [{ name: 'a', endpoint: '*' }, 'no such endpoint'],
    [{ name: 'a', group: 'jobs' }, 'group'],
  ])('the body %j is refused with its reason', async (body, reason) => {
    expect(await post(body)).toMatchObject({ status: 400, json: { error: expect.stringContaining(reason) } });
  });

  test('`portico token --group` makes a token with groups', async () => {
    const { stdout } = await first.cli('token', '--group', 'staff', '--group', 'jobs');
    expect((await call({ key: stdout.trim() })).result).toBeDefined();
  });

  test('a key that was never used here still works while Redis is unavailable', async () => {
    const key = await create();
    await second.admin('/api/keys');
    cluster.redis.freeze();
    const reply = await call(key).finally(() => cluster.redis.thaw());
    expect(reply.result).toBeDefined();
  });
});
