import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startMockServer, textResult } from '../../support/mock-server.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { startProvider } from '../../support/provider.js';
import { hasRedis } from '../../support/redis.js';

const NGINX_HEADER_LINE = 8192;
const groups = Array.from({ length: 2000 }, () => randomUUID());

afterAll(stopAll);

describe.skipIf(!hasRedis)('a person in very many groups', () => {
  let provider, cluster, host;
  beforeAll(async () => {
    const { url } = await startMockServer({ on: { hello: () => textResult('hi') } });
    provider = await startProvider();
    const auth = { login: { ...provider.login, allow: { everyone: true } } };
    const rules = [{ when: `'${groups.at(-1)}' in claims.groups`, action: 'allow' }];
    cluster = await startCluster({ auth, rules, mcpServers: { wiki: { url } } });
    host = await OAuthHost.register(cluster);
  });

  const signIn = (count) => {
    provider.people.joiner = { groups: groups.slice(-count) };
    return host.signIn({ user: 'joiner' });
  };
  const callAt = async (replica, { access_token: token }) => (await replica.host('wiki', { token })).call('hello');
  const served = { result: { content: [{ text: 'hi' }] } };

  test.for([70, 145, 2000])(
    '(%i) has a token that fits a proxy, and every replica sees the last group',
    async (count) => {
      const tokens = await signIn(count);
      expect(`Authorization: Bearer ${tokens.access_token}`.length).toBeLessThan(NGINX_HEADER_LINE * 0.6);
      for (const replica of cluster.replicas) expect(await callAt(replica, tokens)).toMatchObject(served);
    },
  );

  test('waits for the store once, and is never judged without the groups', async () => {
    const [tokens, [warm, cold]] = [await signIn(145), cluster.replicas];
    await callAt(warm, tokens);
    cluster.redis.freeze();
    const replies = await Promise.all([callAt(warm, tokens), callAt(cold, tokens)]).finally(cluster.redis.thaw);
    expect(replies).toMatchObject([served, { status: 503 }]);
    await cluster.redis.command('flushall');
    await expect.poll(async () => (await callAt(cold, tokens)).status).toBe(401);
  });
});
