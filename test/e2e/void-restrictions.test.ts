import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startIssuer } from '../support/issuer.js';
import { startMockServer, tool } from '../support/mock-server.js';

const ALLOW = { server: '*', action: 'allow' };
let mock;
beforeAll(async () => {
  mock = await startMockServer({ tools: ['deploy', 'wipe'].map((name) => tool(name)) });
});
afterAll(stopAll);

test.each([
  { rules: [{ tool: 'hr__deploy', action: 'deny' }, ALLOW] },
  { guards: [{ tool: 'hr__deploy', url: 'http://127.0.0.1:1' }] },
])('a gateway does not start with a merged name in %j', async (policy) => {
  const starting = startGateway({ mcpServers: { hr: { url: mock.url } }, ...policy });
  await expect(starting).rejects.toThrow('Write server: "hr", tool: "deploy"');
});

test("a tool in a host's disabledTools is hidden and refused", async () => {
  const gateway = await startGateway({ mcpServers: { hr: { url: mock.url, disabledTools: ['wipe'] } } });
  const host = await gateway.host('hr');
  expect((await host.request('tools/list')).result.tools.map(({ name }) => name)).toEqual(['deploy']);
  expect((await host.call('wipe')).error.code).toBe(-32602);
});

test("a workload's token gets no form with which to confirm its own call", async () => {
  const issuer = await startIssuer({ audience: 'portico' });
  const gateway = await startGateway({
    auth: { issuers: [{ issuer: issuer.url, audience: ['portico'] }] },
    mcpServers: { hr: { url: mock.url } },
    rules: [{ tool: 'deploy', action: 'confirm' }, ALLOW],
  });
  const token = await issuer.token({ sub: 'system:serviceaccount:ci:deployer' });
  const host = await gateway.host('hr', { token, capabilities: { elicitation: { form: {} } } });
  const { result } = await host.call('deploy');
  expect(result).toMatchObject({ isError: true });
  expect(result.content[0].text).toContain('machine client');
});
