import { afterAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startIssuer } from '../../support/issuer.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startNotebook } from '../../support/notebooks.js';
import { a, b, cluster, connected, mock, startSetting } from './oauth-setting.js';
import { toolsOf } from './people.js';
import { CLIENT, startServerIssuer } from './server-issuer.js';

afterAll(stopAll);

test("a session's end and its upkeep obtain no credential for a server with which the caller has no session", async () => {
  const audience = 'api://portico';
  const [company, issuer, used, other] = await Promise.all([
    startIssuer({ audience }),
    startServerIssuer(),
    startNotebook(),
    startNotebook(),
  ]);
  const auth = { type: 'tokenExchange', ...CLIENT, tokenUrl: `${issuer.url}/token` };
  const gateway = await startGateway({
    auth: { issuers: [{ issuer: company.url, audience: [audience] }] },
    mcpServers: { used: used.entry, hidden: { ...other.entry, auth } },
    rules: [{ server: 'used', action: 'allow' }],
  });
  const host = await LegacyHost.connect(gateway.endpoint(), { token: await company.token() });
  const { result } = await host.call('used__count');
  await host.notify('notifications/roots/list_changed');
  expect((await host.end()).status).toBe(204);
  expect(used.sessions.has(JSON.parse(result.content[0].text).session)).toBe(false);
  expect([issuer.requests, other.requests]).toEqual([[], []]);
});

test("one person's connecting an account leaves the others' lists of that server in the cache", async () => {
  await startSetting();
  const { name } = await connected();
  const host = await a.host(name, cluster.replicas[0]);
  const lists = () => mock.received('tools/list').length;
  const isKept = async () => {
    const before = lists();
    await toolsOf(host);
    return lists() === before;
  };
  await expect.poll(isKept).toBe(true);

  await b.connect(name);
  const theirs = await b.host(name, cluster.replicas[0]);
  await expect.poll(() => toolsOf(theirs)).toEqual(['whoami']);
  expect(await isKept()).toBe(true);
});
