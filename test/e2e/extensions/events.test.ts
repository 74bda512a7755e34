import http from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startEventsServer } from '../../support/extension-server.js';
import { startGateway } from '../../support/gateway.js';
import { listen } from '../../support/ports.js';
import { connectLegacy } from '../../support/sdk-clients.js';
import { until } from '../../support/until.js';
import { connectSubscriber } from './subscriber.js';

const TYPES = ['incident.created', 'salary.changed', 'mail.received'];
const EVENT = 'notifications/events/event';
let cluster, ops, hr, config;
let guardIsDown = false;

beforeAll(async () => {
  [ops, hr] = [await startEventsServer(TYPES), await startEventsServer(TYPES)];
  const guard = await listen(
    http.createServer(async (request, response) => {
      const { body } = await json(request);
      if (request.url === '/slow') await sleep(200);
      if (guardIsDown) response.writeHead(500).end();
      else response.end(JSON.stringify({ action: JSON.stringify(body).includes('spam') ? 'block' : 'allow' }));
    }),
  );
  const ticker = { command: process.execPath, args: [fileURLToPath(new URL('stdio-server.js', import.meta.url))] };
  config = {
    mcpServers: { ops: { url: ops.url }, hr: { url: hr.url }, pinned: { url: hr.url, pin: true }, ticker },
    groups: { both: { servers: ['ops', 'hr'] } },
    rules: [
      { name: 'no-salaries', event: 'salary.*', action: 'deny' },
      { when: "claims.sub == 'teamed' && args.team != 'blue'", event: '*', action: 'deny' },
      { server: '*', action: 'allow' },
    ],
    guards: [
      { event: 'mail.*', mask: 'emails' },
      { event: 'flood', url: `${guard.origin}/slow`, on: ['result'] },
      { name: 'spam', event: 'mail.*', url: guard.origin, on: ['result'] },
    ],
    bounds: { streamsPerCaller: 4 },
  };
  cluster = await startCluster(config);
});
afterAll(stopAll);

const connect = (endpoint, user) => connectSubscriber(cluster, endpoint, { user });
const send = (host, how, method, params) => host[how](method, params, { headers: { 'mcp-name': params.name } });
const poll = (host, params) => send(host, 'request', 'events/poll', params);
const stream = (host, params) => send(host, 'open', 'events/stream', params);

test('event types are merged under their prefixes, without those that rules deny', async () => {
  const { events } = await (await connect('both')).events.list();
  const names = ['ops__incident.created', 'ops__mail.received', 'hr__incident.created', 'hr__mail.received'];
  expect(events.map(({ name }) => name)).toEqual(names);
});

describe.each(['poll', 'push'])('by %s', (delivery) => {
  test.each([
    ['hr', ''],
    ['both', 'hr__'],
    ['', 'hr__'],
  ])('a host on /mcp/%s gets the events that it asked for, from the right server', async (endpoint, prefix) => {
    const name = `${prefix}incident.created`;
    const followed = await (await connect(endpoint)).follow(name, delivery, { arguments: { team: 'blue' } });
    await ops.emit('incident.created', 'at another server', 'blue');
    await hr.emit('incident.created', 'for another team', 'red');
    await hr.emit('incident.created', 'ours', 'blue');
    await followed.received('ours');
    expect(followed.events).toMatchObject([{ name }]);
    await followed.subscription.cancel();
    await until(() => hr.open === 0);

    const { eventId } = followed.events[0];
    const record = await until(() => cluster.audit.find((line) => line.eventId === eventId));
    expect(record).toMatchObject({
      subject: 'user-a',
      server: 'hr',
      method: EVENT,
      name: 'incident.created',
      outcome: 'ok',
    });
  });

  test('guards see each event: one is masked, one is dropped, and those after it still come', async () => {
    const followed = await (await connect('')).follow('ops__mail.received', delivery);
    await ops.types['mail.received'].emit({ eventId: 'id@example.com', data: { text: 'From someone@example.com' } });
    await ops.emit('mail.received', 'spam');
    await ops.emit('mail.received', 'last');
    await followed.received('last');
    expect(followed.events).toHaveLength(2);
    expect(followed.events[0].eventId).toBe('id@example.com');
    expect(followed.texts()[0]).toMatch(/^From (?!someone)/);
    await until(() =>
      cluster.audit.some(({ method, decision, rule }) => method === EVENT && decision === 'blocked' && rule === 'spam'),
    );
    await followed.subscription.cancel();
  });

  test('an event that a guard could not check is held back, and comes once the guard is back', async () => {
    const followed = await (await connect('ops')).follow('mail.received', delivery);
    const failures = () => cluster.audit.filter(({ decision }) => decision === 'guard_failed').length;
    const before = failures();
    guardIsDown = true;
    await ops.emit('mail.received', 'delayed');
    await until(() => failures() > before);
    expect(followed.events).toEqual([]);
    guardIsDown = false;
    await followed.received('delayed');
    await followed.subscription.cancel();
  });

  test("rules see the subscription's arguments", async () => {
    const { follow } = await connect('ops', 'teamed');
    await (await follow('incident.created', delivery, { arguments: { team: 'blue' } })).subscription.cancel();
    await expect(follow('incident.created', delivery, { arguments: { team: 'red' } })).rejects.toMatchObject({
      kind: 'forbidden',
    });
  });
});

test('callers who share a stdio server each get only their own events', async () => {
  const follow = async (user) =>
    (await connect('', user)).follow('ticker__tick', 'push', { arguments: { text: user } });
  const [one, other] = [await follow('user-a'), await follow('user-b')];
  await until(() => one.events.length > 2 && other.events.length > 2);
  expect([new Set(one.texts()), new Set(other.texts())]).toEqual([new Set(['user-a']), new Set(['user-b'])]);
  await Promise.all([one.subscription.cancel(), other.subscription.cancel()]);
});

test('a cursor works on any replica, and only for its caller and its event type', async () => {
  const host = await cluster.host('');
  const name = 'ops__incident.created';
  const { cursor } = (await poll(host, { name, cursor: null })).result;
  expect((await poll(host, { name, cursor })).result).toMatchObject({ events: [], cursor });
  await ops.emit('incident.created', 'later');
  for (const replica of cluster.replicas) {
    expect((await poll(await replica.host(''), { name, cursor })).result.events).toMatchObject([
      { data: { text: 'later' } },
    ]);
  }
  const other = await cluster.host('', { user: 'user-b' });
  expect((await poll(other, { name, cursor })).error.code).toBe(-32602);
  expect((await (await stream(other, { name, cursor })).next()).error.code).toBe(-32602);
  expect((await poll(host, { name: 'hr__incident.created', cursor })).error.code).toBe(-32602);
  expect((await poll(host, { name, cursor: 'e00000000.0' })).error.code).toBe(-32602);
});

test.each([
  ['ops', 'none'],
  ['ops', 'salary.changed'],
  ['', 'none'],
  ['', 'nowhere__incident.created'],
  ['', 'ops__salary.changed'],
])("on /mcp/%s, %s gets the extension's error for an unknown type", async (endpoint, name) => {
  const { error } = await poll(await cluster.host(endpoint), { name });
  expect(error).toMatchObject({ code: -32023, data: { kind: 'event' } });
});

test('a parameter header that disagrees with the arguments is refused', async () => {
  const headers = { 'mcp-name': 'incident.created', 'mcp-param-team': 'red' };
  const before = ops.requests.filter((each) => each['mcp-param-team'] === 'red').length;
  const reply = await (await cluster.host('ops')).request(
    'events/poll',
    { name: 'incident.created', arguments: { team: 'blue' } },
    { headers },
  );
  expect(reply.error.code).toBe(-32020);
  expect(ops.requests.filter((each) => each['mcp-param-team'] === 'red')).toHaveLength(before);
});

test("a server's own end of a subscription reaches the host", async () => {
  const followed = await (await connect('')).follow('hr__incident.created', 'push');
  const { EventsError } = await import('@modelcontextprotocol/server/ext/events');
  await hr.types['incident.created'].terminate(new EventsError('forbidden', 'Your seat has ended.'));
  expect(await followed.ended()).toMatchObject({ kind: 'forbidden', message: expect.stringContaining('Your seat') });
});

test('a legacy host is not offered events', async () => {
  const client = await connectLegacy(cluster.endpoint('ops'), { token: await cluster.token() });
  expect(client.getServerCapabilities().extensions).toBeUndefined();
});

test("event streams count against the caller's cap, which listening shares", async () => {
  const host = await cluster.replicas[0].host('ops', { user: 'busy' });
  const open = [await host.listen({ toolsListChanged: true })];
  for (let i = 0; i < 3; i++) open.push(await stream(host, { name: 'incident.created' }));
  expect((await (await stream(host, { name: 'incident.created' })).next()).error.code).toBe(-32025);
  for (const each of open) each.close();
  await until(() => ops.open === 0);
});

test('a pinned server offers no event type until it is approved', async () => {
  const host = await cluster.host('pinned');
  expect((await host.request('events/list')).result.events).toEqual([]);
  expect((await poll(host, { name: 'incident.created' })).error.code).toBe(-32023);
  await cluster.admin('/api/servers/pinned/approve', { body: {} });
  await until(async () => (await poll(host, { name: 'incident.created' })).result);
});

test('a full replica turns a stream away with 503, so that its host tries another', async () => {
  const full = await startGateway({ history: false, mcpServers: { ops: { url: ops.url } }, bounds: { streams: 1 } });
  const host = await full.host('ops');
  const held = await stream(host, { name: 'incident.created' });
  expect((await stream(host, { name: 'incident.created' })).status).toBe(503);
  held.close();
  await full.stop();
});

test('a stream ends with its token, as one that may be resumed', async () => {
  const token = (await cluster.cli('token', '--user', 'brief', '--ttl', '4s')).stdout.trim();
  const reply = await (await stream(await cluster.host('ops', { token }), { name: 'incident.created' })).finished;
  expect(reply.notifications.map(({ method }) => method)).toEqual(['notifications/events/active']);
  expect(reply.result.resultType).toBe('complete');
});

test('a host that falls far behind a stdio server has its stream ended, with no event skipped', async () => {
  const reply = await stream(await cluster.replicas[0].host('ticker'), { name: 'flood' });
  await reply.finished;
  const numbers = reply.notifications.flatMap(({ params }) => (params.eventId ? Number(params.eventId) : []));
  expect(numbers).toEqual(numbers.map((_, index) => index));
  expect(reply.result.resultType).toBe('complete');
});

test('a stream ends when its caller is revoked', async () => {
  const followed = await (await connect('', 'leaver')).follow('ops__incident.created', 'push');
  await cluster.admin('/api/revocations', { body: { subject: 'leaver' } });
  expect(await followed.ended()).toMatchObject({ kind: 'forbidden' });
  await until(() => ops.open === 0);
});

test('a stream gets no event once a reload has denied it', async () => {
  const followed = await (await connect('', 'moved')).follow('ops__incident.created', 'push');
  cluster.writeConfig({
    ...config,
    rules: [{ when: "claims.sub == 'moved'", event: '*', action: 'deny' }, ...config.rules],
  });
  await until(() => cluster.audit.filter(({ event }) => event === 'config.reloaded').length === 2);
  await ops.emit('incident.created', 'too late');
  expect(await followed.ended()).toMatchObject({ kind: 'forbidden' });
  expect(followed.events).toEqual([]);
});

test('a rolling restart loses no event and repeats none', async () => {
  // The official client drops repeats, so they are counted on the wire.
  let wire = '';
  const tap = async (...request) => {
    const response = await fetch(...request);
    const copy = new TransformStream({
      transform(chunk, controller) {
        wire += Buffer.from(chunk).toString();
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(copy), response);
  };
  const pushed = await (await connectSubscriber(cluster, '', { transport: { fetch: tap } })).follow(
    'ops__incident.created',
    'push',
  );
  const polled = await (await connect('')).follow('ops__incident.created', 'poll');

  const sent = [];
  let restarting = true;
  const emitting = (async () => {
    for (; restarting; await sleep(10)) await ops.emit('incident.created', sent[sent.push(`n-${sent.length}`) - 1]);
  })();
  for (const replica of cluster.replicas) {
    await replica.restart();
    await pushed.received(sent.at(-1));
  }
  restarting = false;
  await emitting;
  await Promise.all([pushed.received(sent.at(-1)), polled.received(sent.at(-1))]);
  expect(wire.match(/(?<="text":")n-\d+/g)).toEqual(sent);
  expect(polled.texts()).toEqual(sent);
  expect(wire.match(/notifications\/events\/active/g).length).toBeGreaterThan(1);
}, 120_000);
