import { decodeJwt } from 'jose';
import { afterAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startMockServer } from '../../support/mock-server.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { startProvider } from '../../support/provider.js';

afterAll(stopAll);

test('a stream of list changes outlives its token, and ends with its grant', async () => {
  const [{ url }, provider] = await Promise.all([startMockServer(), startProvider()]);
  const auth = {
    login: { ...provider.login, allow: { everyone: true } },
    lifetimes: { accessToken: '2s', grant: '7s' },
  };
  const gateway = await startGateway({ auth, mcpServers: { wiki: { url } } });
  const { access_token: token } = await (await OAuthHost.register(gateway)).signIn();
  const stream = await (await gateway.host('wiki', { token })).listen({ toolsListChanged: true });

  expect((await stream.finished).broken).toBe(false);
  expect(Date.now()).toBeGreaterThan(decodeJwt(token).exp * 1000 + 1000);
});
