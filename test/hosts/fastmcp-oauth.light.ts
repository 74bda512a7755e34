import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { signIn, textOf } from '../e2e/credentials/people.js';
import { stopAll, stoppable, tempFolder } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { send } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';
import { install } from './install.js';
import { PEERS } from './peers.js';

afterAll(stopAll);

async function startFastMcp() {
  const port = await freePort();
  const script = fileURLToPath(new URL('fastmcp-oauth-server.py', import.meta.url));
  const env = { HOME: tempFolder().path, FASTMCP_CHECK_FOR_UPDATES: 'off' };
  const child = spawn(`${install(PEERS.python)}/bin/python`, [script, String(port)], { env, stdio: 'ignore' });
  stoppable(async () => child.kill('SIGKILL') && once(child, 'exit'));
  const url = `http://127.0.0.1:${port}/mcp`;
  await until(() => send(url).catch(() => false));
  return url;
}

test("a person connects their account at a FastMCP server, calls it, and goes on when the server's token expires", async () => {
  const gateway = await startGateway({ mcpServers: { notes: { url: await startFastMcp(), auth: { type: 'oauth' } } } });
  const person = await signIn(gateway, 'user-a');
  expect((await person.connect('notes')).text).toContain('notes is connected');
  const host = await person.host('notes');
  expect(textOf(await host.call('expire_tokens'))).toBe('1 connected');
  expect(textOf(await host.call('expire_tokens'))).toBe('1 connected');
});
