import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, textResult } from '../support/mock-server.js';

const ID = 'io.modelcontextprotocol/subscriptionId';
const TOOLS_CHANGED = 'notifications/tools/list_changed';

let wiki;
let crm;
let config;
let gateway;
const opened = [];
const streamsAt = (mock) =>
  mock.received('subscriptions/listen').filter((x) => !x.cancelled && !x.response.writableEnded);

async function listen(endpoint, filter, options) {
  const stream = await (await gateway.host(endpoint, options)).listen(filter, { id: `s${opened.length}` });
  opened.push(stream);
  return Object.assign(stream, { acknowledgement: await stream.next() });
}

beforeAll(async () => {
  [wiki, crm] = await Promise.all([startMockServer(), startMockServer()]);
  config = { mcpServers: { wiki: { url: wiki.url }, crm: { url: crm.url } }, bounds: { streamsPerCaller: 1000 } };
  gateway = await startGateway(config);
});
afterEach(async () => {
  for (const stream of opened.splice(0)) stream.close();
  await expect.poll(() => [...streamsAt(wiki), ...streamsAt(crm)]).toEqual([]);
});
afterAll(stopAll);

test('a subscription is split by owner, and merged under one acknowledgement', async () => {
  const resourceSubscriptions = ['wiki+doc://a', 'crm+doc://a'];
  const stream = await listen(undefined, {
    toolsListChanged: true,
    resourceSubscriptions: [...resourceSubscriptions, 'no+a:'],
  });
  expect(stream.acknowledgement.params).toEqual({
    notifications: { toolsListChanged: true, resourceSubscriptions },
    _meta: { [ID]: 's0' },
  });
  const watching = streamsAt(crm).find(({ params }) => params.notifications.resourceSubscriptions);
  expect(watching.params.notifications).toEqual({ resourceSubscriptions: ['doc://a'] });
  watching.notify('notifications/resources/updated', { uri: 'doc://a', extra: 1 });
  expect((await stream.next()).params).toEqual({ uri: 'crm+doc://a', extra: 1, _meta: { [ID]: 's0' } });

  streamsAt(wiki)[0].notify('notifications/prompts/list_changed', {});
  for (const each of streamsAt(wiki)) each.notify(TOOLS_CHANGED, {});
  expect(await stream.next()).toMatchObject({ method: TOOLS_CHANGED, params: { _meta: { [ID]: 's0' } } });
});

test('a thousand hosts cost one stream at the server, each hears of a change, and one more is refused', async () => {
  const host = await gateway.host('wiki');
  for (let batch = 0; batch < 10; batch++) {
    const hundred = Array.from({ length: 100 }, () => host.listen({ toolsListChanged: true }, { agent: false }));
    opened.push(...(await Promise.all(hundred)));
  }
  expect(streamsAt(wiki)).toHaveLength(1);
  streamsAt(wiki)[0].notify(TOOLS_CHANGED, {});
  await expect.poll(() => opened.filter((stream) => stream.json.method === TOOLS_CHANGED)).toHaveLength(1000);
  expect((await host.listen({ toolsListChanged: true })).status).toBe(429);
});

test('a broken stream is opened again, and the host is told of what it may have missed', async () => {
  const stream = await listen('wiki', { toolsListChanged: true });
  streamsAt(wiki)[0].response.destroy();
  expect((await stream.next()).method).toBe(TOOLS_CHANGED);
  streamsAt(wiki)[0].notify(TOOLS_CHANGED, { again: true });
  expect((await stream.next()).params.again).toBe(true);
});

test('a notification that cannot be read does not silence the next', async () => {
  const stream = await listen('wiki', { resourceSubscriptions: ['doc://a'] });
  const method = 'notifications/resources/updated';
  const [feed] = streamsAt(wiki);
  feed.stream().write(`data: {"jsonrpc":"2.0","method":"${method}","params":{"uri":"\\x"}}\n\n`);
  feed.notify(method, { uri: 'doc://a' });
  expect((await stream.next()).params.uri).toBe('doc://a');
});

test('a subscription to resources ends gracefully when its token expires', async () => {
  const token = (await gateway.cli('token', '--ttl', '4s')).stdout.trim();
  const stream = await listen('wiki', { toolsListChanged: true, resourceSubscriptions: ['doc://a'] }, { token });
  expect((await stream.finished).result).toEqual({ resultType: 'complete', _meta: { [ID]: 's0' } });
});

test('when a server is removed, its call in flight finishes and listening hosts are told', async () => {
  const merged = await listen(undefined, { toolsListChanged: true });
  const own = await listen('crm', { toolsListChanged: true });
  crm.on.slow = () => {};
  const host = await gateway.host();
  const call = host.call('crm__slow');
  await expect.poll(() => crm.received('slow')).toHaveLength(1);

  gateway.writeConfig({ ...config, mcpServers: { wiki: config.mcpServers.wiki } });
  expect((await merged.next()).method).toBe(TOOLS_CHANGED);
  expect((await own.finished).result.resultType).toBe('complete');
  expect((await host.request('tools/list')).result.tools.map(({ name }) => name)).toEqual(['wiki__echo']);
  crm.received('slow')[0].reply(textResult('done'));
  expect((await call).result.content[0].text).toBe('done');
});
