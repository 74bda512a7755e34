import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { PORTICO, startGateway } from '../support/gateway.js';
import { startIssuer } from '../support/issuer.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { ModernHost } from '../support/modern-host.js';
import { NodeProcess } from '../support/node-process.js';
import { freePort } from '../support/ports.js';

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
  const [cwd, port] = [tempFolder().path, await freePort()];
  writeFileSync(
    join(cwd, 'mcp.json'),
    JSON.stringify({ mcpServers: { hr: { url: mock.url, disabledTools: ['wipe'] } } }),
  );
  const gateway = new NodeProcess([PORTICO, 'serve', '-c', 'mcp.json', '--port', port, '--admin-port', 0], { cwd });
  await gateway.ready(() => gateway.stderr.includes('Portico is running'));
  const token = execFileSync(process.execPath, [PORTICO, 'token', '-c', 'mcp.json'], { cwd, encoding: 'utf8' }).trim();
  const host = new ModernHost(`http://localhost:${port}/mcp/hr`, { token });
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
