import http from 'node:http';
import { generateWebhookSecret } from '@modelcontextprotocol/client/ext/events';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { EventsError } from '@modelcontextprotocol/server/ext/events';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startEventsServer } from '../../support/extension-server.js';
import { startGateway } from '../../support/gateway.js';
import { send } from '../../support/http.js';
import { freePort, listen } from '../../support/ports.js';
import { until } from '../../support/until.js';
import { connectSubscriber } from './subscriber.js';

let cluster, config, receiver, closedOrigin, unlisted;
const servers = {};
/** Hosts' webhook handlers, by path. */
const handlers = new Map();
/** What the servers sent, with the status that they got. */
const posts = [];

beforeAll(async () => {
  receiver = await listen(http.createServer((request, response) => handlers.get(request.url)(request, response)));
  unlisted = await listen(http.createServer((_request, response) => response.end(String(++unlisted.requests))));
  unlisted.requests = 0;
  closedOrigin = `http://127.0.0.1:${await freePort()}`;
  config = {
    events: { callbackOrigins: [receiver.origin, closedOrigin] },
    rules: [{ server: '*', action: 'allow' }],
    guards: [{ event: 'mail.*', mask: 'emails' }],
  };
  cluster = await startCluster(config);
  async function webhookSender({ url, headers, body }) {
    const { status, text } = await send(url, { headers, body });
    posts.push({ url, headers, body, status });
    return { status, body: text };
  }
  const options = { webhookSender, webhookTtlMs: 7_200_000, webhookRetryDelaysMs: Array(200).fill(100) };
  for (const name of ['ops', 'hr']) {
    const trusting = { ...options, getPrincipal: () => 'gateway', trustedOrigins: [cluster.url] };
    servers[name] = await startEventsServer(['incident.created', 'mail.received'], trusting);
  }
  config.mcpServers = { ops: { url: servers.ops.url }, hr: { url: servers.hr.url } };
  config.groups = { both: { servers: ['ops', 'hr'] } };
  await reload(config);
});
afterAll(stopAll);

async function reload(next) {
  const reloads = () => cluster.audit.filter(({ event }) => event === 'config.reloaded').length;
  const before = reloads();
  cluster.writeConfig(next);
  await until(() => reloads() === before + 2);
}

async function connect(endpoint, options) {
  const path = `/${handlers.size}`;
  handlers.set(path, undefined);
  const url = receiver.origin + path;
  const subscriber = await connectSubscriber(cluster, endpoint, { ...options, webhook: { url } });
  const handle = toNodeHandler({ fetch: subscriber.events.createWebhookHandler() });
  const host = { ...subscriber, url, refusals: 0, refuseWith: undefined };
  handlers.set(path, (request, response) => {
    if (!host.refuseWith) return handle(request, response);
    host.refusals++;
    response.writeHead(host.refuseWith).end();
  });
  return host;
}

const request = (host, method, params) => host.request(method, params, { headers: { 'mcp-name': params.name } });
const subscribe = (host, delivery) =>
  request(host, 'events/subscribe', {
    name: 'incident.created',
    delivery: { mode: 'webhook', secret: generateWebhookSecret(), ...delivery },
  });

test.each([
  ['hr', ''],
  ['both', 'hr__'],
  ['', 'hr__'],
])(
  'a host on /mcp/%s gets masked webhooks through any replica, and its server never learns its URL',
  async (endpoint, prefix) => {
    const { hr } = servers;
    const host = await connect(endpoint);
    const followed = await host.follow(`${prefix}mail.received`);
    expect(followed.subscription.deliveryMode).toBe('webhook');
    for (const text of ['From someone@example.com', 'second']) await hr.emit('mail.received', text);
    await until(() => followed.events.length === 2);
    expect(followed.events).toMatchObject(Array(2).fill({ name: `${prefix}mail.received` }));
    expect(followed.texts().join()).not.toContain('someone');
    expect(posts.every(({ url }) => url.startsWith(`${cluster.url}/webhooks/`))).toBe(true);

    const { eventId, cursor } = followed.events[0];
    await until(() =>
      cluster.audit.some((line) => line.eventId === eventId && line.subject === 'user-a' && line.outcome === 'ok'),
    );
    const poll = async (user) =>
      request(await cluster.host(endpoint, { user }), 'events/poll', { name: `${prefix}mail.received`, cursor });
    expect((await poll('user-a')).result).toBeDefined();
    expect((await poll('user-b')).error.code).toBe(-32602);

    await followed.subscription.cancel();
    expect(hr.open).toBe(0);
  },
);

test('callers behind one credential each get only their own events, and cannot end those of another', async () => {
  const [one, other] = [await connect('ops'), await connect('ops', { user: 'user-b' })];
  const blue = await one.follow('incident.created', 'webhook', { arguments: { team: 'blue' } });
  const red = await other.follow('incident.created', 'webhook', { arguments: { team: 'red' } });
  const theirs = { name: 'incident.created', arguments: { team: 'blue' }, delivery: { url: one.url } };
  const { error } = await (await cluster.host('ops', { user: 'user-b' })).request('events/unsubscribe', theirs, {
    headers: { 'mcp-name': theirs.name, 'mcp-param-team': 'blue' },
  });
  expect(error).toMatchObject({ code: -32023, data: { kind: 'subscription' } });
  for (const team of ['blue', 'red']) await servers.ops.emit('incident.created', team, team);
  await Promise.all([blue.received('blue'), red.received('red')]);
  expect([blue.texts(), red.texts()]).toEqual([['blue'], ['red']]);
  await Promise.all([blue.subscription.cancel(), red.subscription.cancel()]);
});

test('an event waits at its server while the host is down, and outlasts a restart of every replica', async () => {
  const host = await connect('ops');
  const followed = await host.follow('incident.created');
  host.refuseWith = 500;
  await servers.ops.emit('incident.created', 'patient');
  await until(() => host.refusals > 0 && cluster.audit.some(({ errorKind }) => errorKind === 'event_callback_failed'));
  await cluster.restart();
  host.refuseWith = undefined;
  await followed.received('patient');

  const { url, headers, body } = await until(() =>
    posts.findLast((post) => post.body.includes('patient') && post.status === 200),
  );
  expect((await send(url, { headers, body: body.replace('patient', 'altered') })).status).toBe(401);
  expect((await send(`${url}x`, { headers, body })).status).toBe(401);
  expect((await send(url, { body })).status).toBe(401);
  await followed.subscription.cancel();
  expect((await send(url, { headers, body })).status).toBe(410);
});

test('a gap reaches the host with a cursor of its own', async () => {
  const gaps = [];
  const host = await connect('ops');
  const followed = await host.follow('incident.created', 'webhook', { onGap: (cursor) => gaps.push(cursor) });
  host.refuseWith = 413;
  await servers.ops.emit('incident.created', 'too large');
  await until(() => posts.some(({ body, status }) => body.includes('too large') && status === 413));
  host.refuseWith = undefined;
  await servers.ops.emit('incident.created', 'next');
  const cursor = await until(() => gaps[0]);
  const reply = await request(await cluster.host('ops'), 'events/poll', { name: 'incident.created', cursor });
  expect(reply.result.events).toEqual([]);
  await followed.subscription.cancel();
});

test('a subscription is granted for no longer than its token, and renewing it keeps its id', async () => {
  const { url, follow } = await connect('ops');
  const followed = await follow('incident.created');
  const host = await cluster.host('ops');
  const [first, second] = [await subscribe(host, { url }), await subscribe(host, { url })];
  expect(second.result.id).toBe(first.result.id);
  expect(Date.parse(first.result.refreshBefore)).toBeLessThanOrEqual(Date.now() + 3_600_000);
  expect(servers.ops.open).toBe(1);
  await followed.subscription.cancel();
});

test("bad URLs and secrets get the extension's errors, and no private address is dialled", async () => {
  const host = await cluster.host('ops');
  const errorOf = async (delivery) => (await subscribe(host, delivery)).error;
  for (const url of [unlisted.origin, unlisted.origin.replace('http', 'https'), 'hooks', undefined]) {
    expect((await errorOf({ url })).code).toBe(-32602);
  }
  expect(unlisted.requests).toBe(0);
  expect((await errorOf({ url: receiver.origin, secret: 'short' })).code).toBe(-32602);
  expect(await errorOf({ url: closedOrigin })).toMatchObject({ code: -32027, data: { reason: 'connection_refused' } });
  handlers.set('/stranger', (_request, response) => response.end('{}'));
  const stranger = { url: `${receiver.origin}/stranger` };
  expect(await errorOf(stranger)).toMatchObject({ code: -32027, data: { reason: 'challenge_failed' } });
  for (let i = 0; i < 20; i++) await errorOf(stranger);
  expect(await errorOf(stranger)).toMatchObject({ code: -32025, data: { limit: 'verification' } });
  expect(servers.ops.open).toBe(0);
});

test("a server's own end of a subscription reaches the host", async () => {
  const followed = await (await connect('', { user: 'user-b' })).follow('hr__incident.created');
  await servers.hr.types['incident.created'].terminate(new EventsError('forbidden', 'Your seat has ended.'));
  expect(await followed.ended()).toMatchObject({ kind: 'forbidden', message: expect.stringContaining('Your seat') });
});

test.each(['revocation', 'key', 'rule'])(
  'a subscription ends, and delivers nothing more, after a %s takes its access',
  async (how) => {
    const user = `lost-by-${how}`;
    const key =
      how === 'key'
        ? JSON.parse((await cluster.admin('/api/keys', { body: { name: 'job', ttl: '1h' } })).text)
        : undefined;
    const followed = await (await connect('hr', { user, token: key?.key })).follow('incident.created');
    if (how === 'rule')
      await reload({
        ...config,
        rules: [{ when: `claims.sub == '${user}'`, event: '*', action: 'deny' }, ...config.rules],
      });
    else {
      await (key
        ? cluster.admin(`/api/keys/${key.id}`, { method: 'DELETE' })
        : cluster.admin('/api/revocations', { body: { subject: user } }));
      for (const replica of cluster.replicas) {
        const host = await replica.host('hr', { token: key?.key ?? (await cluster.token(user)) });
        await until(async () => (await host.request('events/list')).status === 401);
      }
    }
    await servers.hr.emit('incident.created', 'too late');
    expect(await followed.ended()).toMatchObject({ kind: 'forbidden' });
    expect(followed.events).toEqual([]);
    await until(() =>
      cluster.audit.some(({ event, subject }) => event === 'webhook.ended' && subject === (key ? 'key:job' : user)),
    );
  },
);

test('with webhooks off, they are neither offered nor passed on', async () => {
  const gateway = await startGateway({ history: false, mcpServers: config.mcpServers, events: { webhooks: false } });
  const host = await gateway.host('ops');
  const before = servers.ops.requests.length;
  expect((await subscribe(host, { url: receiver.origin })).error).toMatchObject({
    code: -32026,
    data: { value: 'webhook' },
  });
  expect(servers.ops.requests).toHaveLength(before);
  expect((await host.request('events/list')).result.events[0].delivery).toEqual(['poll', 'push']);
});
