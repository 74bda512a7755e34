// The same script runs against each public server directly and through the gateway. The host must see the same, but
// for the differences that docs/compatibility.md explains.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { SSEClientTransport as LegacySse } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport as LegacyStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as LegacyHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll, stoppable, tempFolder } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { freePort, LOOPBACK } from '../../support/ports.js';
import { until } from '../../support/until.js';
import { comparable } from './comparable.js';
import { hostOf, runScript } from './script.js';
import { publicServers } from './servers.js';

const TRANSPORTS = {
  legacy: { stdio: LegacyStdio, '/mcp': LegacyHttp, '/sse': LegacySse },
  modern: { stdio: StdioClientTransport, '/mcp': StreamableHTTPClientTransport, '/sse': SSEClientTransport },
};
const home = tempFolder().path;
const servers = publicServers(join(home, 'files'), await Promise.all([1, 2, 3, 4].map(freePort)));
const urlOf = ({ port, path }) => `http://${LOOPBACK}:${port}${path}`;
const programOf = ({ command, args, env }) => ({
  command,
  args,
  cwd: home,
  env: { PATH: process.env.PATH, HOME: home, ...env },
});
let gateway;

beforeAll(async () => {
  for (const server of Object.values(servers).filter(({ port }) => port)) {
    const { command, args, ...options } = programOf(server);
    const child = spawn(command, args, { ...options, stdio: 'ignore' });
    stoppable(() => child.kill('SIGKILL'));
    await until(() => fetch(`http://${LOOPBACK}:${server.port}/`).catch(() => false));
  }
  const entries = Object.entries(servers).map(([name, server]) => [
    name,
    server.port ? { url: urlOf(server), headers: server.headers } : programOf(server),
  ]);
  // The merged endpoint waits for every server to start, however slow the machine.
  gateway = await startGateway({ mcpServers: Object.fromEntries(entries), bounds: { mergedList: '100s' } });
}, 120_000);
afterAll(stopAll);

async function connect(era, transport) {
  const host = hostOf(era);
  stoppable(() => host.client.close());
  await host.client.connect(transport);
  return host;
}

function directly(era, server) {
  const Transport = TRANSPORTS[era][server.path ?? 'stdio'];
  const options = { requestInit: { headers: server.headers } };
  if (server.port) return connect(era, new Transport(new URL(urlOf(server)), options));
  return connect(era, new Transport({ ...programOf(server), stderr: 'ignore' }));
}

/** Each host is another person, so that it starts with a process or session of its own, as it does directly. */
async function throughGateway(era, name) {
  const headers = { authorization: `Bearer ${await gateway.token(`${era}-${name ?? 'merged'}`)}` };
  return connect(era, new TRANSPORTS[era]['/mcp'](new URL(gateway.endpoint(name)), { requestInit: { headers } }));
}

const greetingOf = ({ client }) => ({
  info: client.getServerVersion(),
  instructions: client.getInstructions(),
  capabilities: client.getServerCapabilities(),
});

describe.each(['legacy', 'modern'])('a %s host', (era) => {
  const direct = {};

  test.each(Object.keys(servers))('sees %s the same directly and through the gateway', async (name) => {
    const see = async (host) => {
      const greeting = greetingOf(host);
      const seen = await runScript(host, servers[name], greeting.capabilities);
      await host.client.close();
      return { greeting, ...seen };
    };
    direct[name] = await see(await directly(era, servers[name]));
    expect(direct[name].tools.result.length).toBeGreaterThan(0);
    expect(comparable(await see(await throughGateway(era, name)), era)).toEqual(comparable(direct[name], era));
  });

  describe('on the merged endpoint', () => {
    let host;
    beforeAll(async () => {
      host = await throughGateway(era);
    }, 120_000);

    test.each(Object.keys(servers))('sees %s the same, but for its prefix', async (name) => {
      const { greeting, ...expected } = direct[name];
      const seen = await runScript(host, servers[name], greeting.capabilities, name);
      expect(comparable(seen, era, name)).toEqual(comparable(expected, era));
    });
  });
});
