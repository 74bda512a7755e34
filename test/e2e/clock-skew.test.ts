import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll, stoppable } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { LegacyHost } from '../support/legacy-host.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { hasRedis, startRedis } from '../support/redis.js';
import { SECRET } from '../support/state.js';

const shiftClock = (ms) => ['--import', `data:text/javascript,const now = Date.now; Date.now = () => now() + ${ms};`];

describe.skipIf(!hasRedis).each([
  ['125 s behind', -125_000],
  ['10 minutes ahead', 600_000],
])('beside a replica whose clock is %s', (_, skewMs) => {
  let mock, replicas;

  beforeAll(async () => {
    const redis = await startRedis();
    stoppable(() => redis.stop());
    mock = await startMockServer({ tools: [tool('hang')] });
    mock.on.hang = () => {};
    const config = {
      redis: redis.url,
      secret: SECRET,
      publicUrl: 'http://localhost',
      mcpServers: { wiki: { url: mock.url } },
    };
    replicas = await Promise.all([startGateway(config), startGateway(config, { nodeArgs: shiftClock(skewMs) })]);
  });
  afterAll(stopAll);

  test.each([
    ['a cancellation', (host, url) => host.notify('notifications/cancelled', { requestId: 7 }, { url })],
    ['the end of a session', (host, url) => host.end({ url })],
  ])('%s stops a call on the other replica, in both directions', async (_, stop) => {
    const urls = replicas.map((replica) => replica.endpoint('wiki', replica.directUrl));
    for (const [serving, other] of [urls, urls.toReversed()]) {
      const host = await LegacyHost.connect(serving, { token: await replicas[0].token() });
      const before = mock.received('tools/call').length;
      let ended = false;
      host
        .call('hang', {}, { id: 7 })
        .catch(() => {})
        .then(() => (ended = true));
      await expect.poll(() => mock.received('tools/call').length).toBe(before + 1);
      await stop(host, other);
      await expect.poll(() => ended).toBe(true);
    }
  });

  test('each lists the other', async () => {
    const listed = async (replica) => JSON.parse((await replica.admin('/api/gateway')).text).replicas;
    for (const replica of replicas) await expect.poll(() => listed(replica)).toHaveLength(2);
  });
});
