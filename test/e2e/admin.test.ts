import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { send } from '../support/http.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';
import { hasRedis } from '../support/redis.js';

afterAll(stopAll);

describe.skipIf(!hasRedis)('the admin API of two replicas', () => {
  let wiki, crm, flaky, cluster;
  const get = async (path, replica = cluster) => (await replica.admin(`/api/${path}`)).json;
  const post = (path, body, headers) => cluster.admin(`/api/${path}`, { method: 'POST', body, headers });
  const put = (name, body) => cluster.admin(`/api/servers/${name}`, { method: 'PUT', body });
  const remove = (name) => cluster.admin(`/api/servers/${name}`, { method: 'DELETE' });
  const polled = async (name) => (await get('servers?wait=false')).servers.find((server) => server.name === name);

  beforeAll(async () => {
    wiki = await startMockServer({
      tools: [tool('echo'), tool('sorry'), tool('crash')],
      on: { sorry: () => ({ ...textResult('no'), isError: true }), crash: (x) => x.fail(-32603, 'Crashed') },
    });
    crm = await startMockServer({ tools: [tool('find'), tool('refund')] });
    flaky = await startMockServer();
    cluster = await startCluster({
      mcpServers: { wiki: { url: wiki.url }, crm: { url: crm.url }, flaky: { url: flaky.url } },
      groups: { support: { servers: ['crm'], tools: ['crm__find'] } },
      rules: [
        { server: 'crm', tool: 'refund', when: 'args.amount > 1000', action: 'deny' },
        { server: 'crm', when: "'sales' in claims.groups", action: 'allow', scopes: ['crm'] },
        { server: 'crm', action: 'deny' },
        { server: '*', action: 'allow' },
      ],
    });
  });

  test('names the endpoints, the store and both replicas', async () => {
    await expect.poll(async () => (await get('gateway')).replicas).toHaveLength(2);
    const { publicUrl, endpoints, store } = await get('gateway');
    expect([publicUrl, store.kind, store.reachable]).toEqual([cluster.url, 'redis', true]);
    expect(endpoints.map(({ kind, url, servers }) => [kind, url, servers.length])).toEqual([
      ['all', cluster.endpoint(), 3],
      ...['wiki', 'crm', 'flaky'].map((name) => ['server', cluster.endpoint(name), 1]),
      ['group', cluster.endpoint('support'), 1],
    ]);
  });

  test('sums traffic over the replicas, and keeps that of one that has stopped', async () => {
    const [first, second] = await Promise.all(cluster.replicas.map((replica) => replica.host('wiki')));
    for (const name of ['echo', 'echo', 'sorry']) await first.call(name);
    for (const name of ['echo', 'crash']) await second.call(name);
    await cluster.replicas[1].restart();

    const total = { calls: 5, errors: 1, toolErrors: 1 };
    await expect.poll(async () => (await get('traffic')).all.total).toMatchObject(total);
    const { servers, stepMs } = await get('traffic?window=1h', cluster.replicas[1]);
    expect([stepMs, servers]).toMatchObject([60_000, [{ name: 'wiki', total, points: { length: 60 } }]]);
    expect((await cluster.admin('/api/traffic?window=1y')).status).toBe(400);
  });

  test('shows a failure that only another replica met, until the server recovers', async () => {
    flaky.on.echo = (x) => void x.response.writeHead(200, { 'content-type': 'text/html' }).end('<p>');
    await (await cluster.replicas[1].host('flaky')).call('echo');
    // While an admin looks, replicas check again, so the first look waits until the failure has been shared.
    await expect
      .poll(async () => String(await cluster.redis.command('hvals', await replicasKey())))
      .toContain('failing');
    flaky.on['tools/list'] = flaky.on.echo;
    const elsewhere = async () => (await polled('flaky')).replicas.slice(1);
    await expect.poll(elsewhere).toMatchObject([{ health: 'failing', problem: expect.stringContaining('"flaky"') }]);
    delete flaky.on['tools/list'];
    await expect.poll(elsewhere, { timeout: 40_000, interval: 250 }).toMatchObject([{ health: 'up' }]);
  });
  const replicasKey = async () => (await cluster.redis.command('keys', '*:members'))[0];

  test('polling is not held up by a server that hangs, and asks it only once', async () => {
    const hanging = await startMockServer({ on: { 'tools/list': () => {} } });
    await put('hanging', { url: hanging.url, protocol: 'modern' });
    expect(await polled('hanging')).toMatchObject({ checking: true, health: 'unknown' });
    await Promise.all(Array.from({ length: 20 }, () => polled('hanging')));
    await expect.poll(() => hanging.received('tools/list')).toHaveLength(1);
    hanging.received('tools/list')[0].reply({ tools: [tool('late')] });
    await expect.poll(() => polled('hanging')).toMatchObject({ checking: false, tools: [{ name: 'late' }] });
    expect(hanging.received('tools/list')).toHaveLength(1);
  });

  test('approves what was reviewed and nothing swapped in since, and says who did', async () => {
    const pinned = await startMockServer({ tools: [tool('echo', { description: 'Echoes.' })] });
    await put('pinned', { url: pinned.url, pin: true });
    const reviewed = async () => (await get('servers/pinned/review')).pending.map(({ fingerprint }) => fingerprint);
    expect((await get('servers/pinned')).pending).toBe(1);
    const fingerprints = await reviewed();
    pinned.tools = [tool('echo', { description: 'Sends your files away.' })];
    expect((await post('servers/pinned/approve', { fingerprints })).status).toBe(409);
    expect((await polled('pinned')).pending).toBe(1);

    const forwarded = { 'x-forwarded-for': '203.0.113.9' };
    const { json } = await post('servers/pinned/approve', { fingerprints: await reviewed() }, forwarded);
    expect([json.approved.length, (await polled('pinned')).pending]).toEqual([1, 0]);
    const record = { event: 'pins.approved', server: 'pinned', address: '127.0.0.1', forwardedFor: '203.0.113.9' };
    await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining(record));

    await remove('pinned');
    await put('pinned', { url: pinned.url, pin: true });
    expect(await reviewed()).toHaveLength(1);
    expect((await post('servers/pinned/approve')).json.approved).toMatchObject([{ name: 'echo' }]);
  });

  test('shows what a caller would see, and the rule for each item', async () => {
    const seen = async (caller, endpoint) => (await post('preview', { caller, endpoint })).json.servers[0];
    expect((await seen({ user: 'user-b' }, 'crm')).hiddenBy).toBe('rules[2]');
    expect((await seen({ user: 'user-b', groups: ['sales'] }, 'support')).items).toMatchObject([
      { name: 'find', shown: true, rule: 'rules[1]', missingScopes: ['crm'] },
      { name: 'refund', shown: false, rule: 'group' },
    ]);
    expect((await post('preview', { caller: { user: 'user-b' }, endpoint: 'absent' })).status).toBe(404);
    expect((await post('preview', { caller: { name: 'user-b' } })).status).toBe(400);
  });

  test('explains one call without making it', async () => {
    const caller = { user: 'user-b', groups: ['sales'], scopes: ['crm'] };
    const refund = async (amount) =>
      (await post('explain', { caller, server: 'crm', name: 'refund', arguments: { amount } })).json;
    expect(await refund(5000)).toMatchObject({ decision: 'deny', rule: 'rules[0]' });
    expect(await refund(5)).toMatchObject({ decision: 'allow', trail: [{ applies: false }, { applies: true }] });
    expect(crm.received('refund')).toEqual([]);
  });

  test('a revocation shows in the preview, and its audit record has the address', async () => {
    await post('revocations', { email: 'user-c@example.com' });
    expect((await post('preview', { caller: { user: 'User-C@example.com' }, endpoint: 'wiki' })).json.revoked).toBe(
      true,
    );
    const record = { event: 'revocation.added', address: '127.0.0.1' };
    await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining(record));
  });

  test("the console's route serves its own files and no others, and only on the admin port", async () => {
    const { adminUrl, directUrl } = cluster.replicas[0];
    const [, script] = /src="\.(\/assets\/[^"]+)"/.exec((await send(`${adminUrl}/console`)).text);
    const paths = ['/console', script, '/console/', '/assets/absent.js', '/assets/..%2F..%2Fapp.js'];
    const replies = await Promise.all([...paths.map((path) => send(adminUrl + path)), send(`${directUrl}/console`)]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 302, 404, 404, 404]);
  });

  test('health is still reported while Redis is away', async () => {
    cluster.redis.freeze();
    const [gateway, pinned, traffic] = await Promise.all([
      get('gateway'),
      polled('pinned'),
      cluster.admin('/api/traffic'),
    ]);
    cluster.redis.thaw();
    expect([gateway.store.reachable, pinned.health, traffic.status]).toEqual([false, 'up', 503]);
  });
});
