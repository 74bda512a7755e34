import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { hasRedis } from '../support/redis.js';

const MINUTE = { ttlMs: 60_000, cacheScope: 'public' };

let docs;
let brief;
let cluster;
let first;
let second;
const reads = (uri) => docs.received('resources/read').filter(({ params }) => params.uri === uri);
const text = (reply) => reply.result.contents[0].text;

beforeAll(async () => {
  const read = ({ params: { uri } }) => ({
    contents: [
      { uri, text: `copy ${reads(uri).length}`, blob: uri.includes('large') ? 'A'.repeat(400_000) : undefined },
    ],
    ttlMs: uri.startsWith('stale') ? 0 : 60_000,
    cacheScope: uri.startsWith('public') ? 'public' : 'private',
  });
  docs = await startMockServer({
    on: { 'resources/read': read, 'tools/list': () => ({ tools: docs.tools, ...MINUTE }) },
  });
  brief = await startMockServer({ on: { 'tools/list': () => ({ tools: [], ttlMs: 5000, cacheScope: 'private' }) } });
  const mcpServers = { docs: { url: docs.url }, brief: { url: brief.url } };
  cluster = await startCluster({ mcpServers, bounds: { cacheBytes: '1MiB' } }, { embedded: !hasRedis });
  first = await cluster.replicas[0].host('docs');
  second = await cluster.replicas[0].host('docs', { user: 'user-b' });
});
afterAll(stopAll);

test('a public read is shared, under each request’s own id and with the time that is left', async () => {
  await first.request('resources/read', { uri: 'public://a' });
  const again = () => second.request('resources/read', { uri: 'public://a' }, { id: 'mine' });
  await expect.poll(async () => (await again()).result.ttlMs).toBeLessThan(59_990);
  expect((await again()).json).toMatchObject({ id: 'mine', result: { cacheScope: 'public' } });
  expect(reads('public://a')).toHaveLength(1);
});

test('a private read is kept for its token alone', async () => {
  const sameUser = await cluster.replicas[0].host('docs', { scopes: ['other'] });
  const copies = [];
  for (const host of [first, first, second, sameUser])
    copies.push(text(await host.request('resources/read', { uri: 'me://a' })));
  expect(copies).toEqual(['copy 1', 'copy 1', 'copy 2', 'copy 3']);
});

test.each([
  ['has no lifetime', 'stale://a', {}, {}],
  ['carries answers', 'public://answers', { inputResponses: {} }, {}],
  ['has other capabilities', 'public://capabilities', {}, { capabilities: { roots: {} } }],
  ['has other _meta', 'public://meta', {}, { meta: { 'com.example/tenant': 'b' } }],
])('a read that %s goes to the server', async (_, uri, params, options) => {
  await first.request('resources/read', { uri });
  expect(text(await first.request('resources/read', { uri, ...params }, options))).toBe('copy 2');
});

test('the cache is bounded in bytes', async () => {
  for (const n of [1, 2, 3, 1]) await first.request('resources/read', { uri: `public://large/${n}` });
  expect(reads('public://large/1')).toHaveLength(2);
});

test('two callers who miss together each get their own reply', async () => {
  const answer = docs.on['resources/read'];
  docs.on['resources/read'] = () => {};
  const replies = [first, second].map((host) => host.request('resources/read', { uri: 'me://profile' }));
  await expect.poll(() => reads('me://profile')).toHaveLength(2);
  docs.on['resources/read'] = answer;
  for (const [i, x] of reads('me://profile').entries())
    x.reply({ contents: [{ text: `profile ${i}` }], ttlMs: 60_000 });
  expect((await Promise.all(replies)).map(text).sort()).toEqual(['profile 0', 'profile 1']);
});

test('concurrent misses on a list make one request, which outlives the host that began it', async () => {
  docs.on['prompts/list'] = () => {};
  const leaving = new AbortController();
  const leader = first.request('prompts/list', {}, { signal: leaving.signal }).catch(() => {});
  await expect.poll(() => docs.received('prompts/list')).toHaveLength(1);
  const followers = [second, first, second].map((host) => host.request('prompts/list'));
  await expect.poll(() => cluster.metric('portico_open_requests')).toBe(4);
  leaving.abort();
  await leader;
  await expect.poll(() => cluster.metric('portico_open_requests')).toBe(3);
  docs.received('prompts/list')[0].reply({ prompts: [{ name: 'p' }] });
  for (const { result } of await Promise.all(followers)) expect(result.prompts).toEqual([{ name: 'p' }]);
  expect(docs.received('prompts/list')).toHaveLength(1);
});

test('a merged list promises no more freshness or scope than its weakest part', async () => {
  const { result } = await (await cluster.host()).request('tools/list');
  expect(result.ttlMs).toBeGreaterThan(0);
  expect(result.ttlMs).toBeLessThanOrEqual(5000);
  expect(result.cacheScope).toBe('private');
});

test("a change just before the gateway's subscription is acknowledged is not missed", async () => {
  const on = { 'tools/list': () => ({ tools: late.tools, ...MINUTE }), 'subscriptions/listen': () => {} };
  const late = await startMockServer({ on });
  const host = await (await startGateway({ mcpServers: { late: { url: late.url } } })).host('late');
  const listed = async () => (await host.request('tools/list')).result.tools.length;
  await listed();
  await expect.poll(() => late.received('subscriptions/listen')).toHaveLength(1);
  late.tools = [tool('echo'), tool('new')];
  expect(await listed()).toBe(1);

  const [stream] = late.received('subscriptions/listen');
  stream.notify('notifications/subscriptions/acknowledged', { notifications: { toolsListChanged: true } });
  await expect.poll(listed).toBe(2);
});

describe('a change that the server announces', () => {
  const streams = () => docs.received('subscriptions/listen').filter((x) => !x.cancelled);
  const everywhere = async (ask) =>
    Promise.all(cluster.replicas.map(async (replica) => ask(await replica.host('docs'))));

  test('outdates the list on every replica, though no host is listening', async () => {
    const listed = () => everywhere(async (host) => (await host.request('tools/list')).result.tools.length);
    await listed();
    await expect.poll(streams).toHaveLength(cluster.replicas.length);
    // A replica lists once more after its stream is acknowledged.
    const isKept = async () => {
      const before = docs.received('tools/list').length;
      await listed();
      return docs.received('tools/list').length === before;
    };
    await expect.poll(isKept).toBe(true);
    docs.tools = [tool('echo'), tool('new')];
    expect(await listed()).not.toContain(2);
    streams()[0].notify('notifications/tools/list_changed', {});
    await expect.poll(listed).not.toContain(1);
  });

  test('outdates a read on every replica', async () => {
    const uri = 'public://watched';
    const read = () => everywhere(async (host) => text(await host.request('resources/read', { uri })));
    const before = await read();
    const stream = await first.listen({ resourceSubscriptions: [uri] });
    await stream.next();
    streams().at(-1).notify('notifications/resources/updated', { uri });
    await stream.next();
    expect((await read()).filter((copy) => before.includes(copy))).toEqual([]);
  });
});
