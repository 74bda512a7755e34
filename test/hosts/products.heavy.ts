// One file, so that these large programs run one at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startBalancer } from '../support/balancer.js';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { freePort } from '../support/ports.js';
import { startEverything } from '../support/servers.js';
import { until } from '../support/until.js';
import { install } from './install.js';
import { PEERS } from './peers.js';
import { claudeCode } from './products/claude-code.js';
import { codex } from './products/codex.js';
import { gemini } from './products/gemini.js';
import { mcpRemote } from './products/mcp-remote.js';
import { opencode } from './products/opencode.js';
import { python, startPythonHost } from './products/python.js';
import { ONE_REPLICA, TWO_REPLICAS } from './support/deployments.js';
import { startModel } from './support/model.js';
import { describeHost } from './support/scenarios.js';
import { Workstation } from './support/workstation.js';

const OVER_SSE = { path: '/sse', deployments: [TWO_REPLICAS] };

// It listens again 6, 8 and 12 s after a stream ends, and the gateway also takes time to start.
describeHost('Claude Code', claudeCode, { outageSeconds: 6 });
describeHost('Codex', codex, { listsOnce: true });
describeHost('Gemini CLI', gemini);
describeHost('opencode', opencode);
describeHost('mcp-remote', mcpRemote, { tokenSeconds: 70 });
// The light tests run these two on the other deployment.
describeHost("Python's mcp", python('mcp'), { acceptsForms: true, deployments: [ONE_REPLICA] });
describeHost('FastMCP', python('fastmcp'), { acceptsForms: true, deployments: [TWO_REPLICAS] });

describeHost("Python's mcp over HTTP+SSE", python('mcp'), { ...OVER_SSE, acceptsForms: true, reconnectsByHand: true });
describeHost('Claude Code over HTTP+SSE', claudeCode, { ...OVER_SSE, outageSeconds: 6 });
describeHost('opencode over HTTP+SSE', opencode, { ...OVER_SSE, rolling: true, outageSeconds: 0 });

describe('Codex, with a FastMCP server,', () => {
  let server, model;

  beforeAll(async () => {
    const [workstation, port] = [new Workstation(), await freePort()];
    workstation.env.FASTMCP_CHECK_FOR_UPDATES = 'off';
    const script = fileURLToPath(new URL('products/cafe-server.py', import.meta.url));
    workstation.run([`${install(PEERS.python)}/bin/python`, script, port]);
    await until(
      () => workstation.output.includes('Uvicorn running'),
      () => workstation.output,
    );
    [server, model] = [`http://127.0.0.1:${port}/mcp`, await startModel()];
  });
  afterAll(stopAll);

  test('shows a form through the gateway', async () => {
    const gateway = await startCluster({ mcpServers: { cafe: { url: server } } }, { addToken: true });
    const chat = await codex({ workstation: new Workstation(), url: gateway.endpoint('cafe'), model }).chatInTerminal();
    const result = chat.call('order');
    await chat.program.shows(/Which drink\?/);
    // Enter takes each field's first choice or its default.
    const submitted = () => chat.program.press('Enter') || !chat.program.screen().includes('Which drink?');
    await expect.poll(submitted, { interval: 500 }).toBe(true);
    expect(await result).toContain('Ordered small');
    await chat.end();
  });

  test('cancels that form with no gateway', async () => {
    const chat = await codex({ workstation: new Workstation(), url: server, model }).chatInTerminal();
    expect(await chat.call('order')).toContain('chose to cancel');
    await chat.end();
  });

  test('keeps its first list of tools for a whole chat with no gateway too', async () => {
    const chat = await codex({ workstation: new Workstation(), url: server, model }).chat();
    for (let turn = 0; turn < 3; turn++) expect(await chat.call('extend_menu')).toContain('Extended.');
    expect(String(await chat.tools())).not.toContain('cake');
    await chat.end();
  });
});

describe('with no gateway,', () => {
  afterAll(stopAll);

  test("opencode gives up its HTTP+SSE stream at a balancer's first 502", async () => {
    const [server, model] = [await startEverything('sse'), await startModel()];
    const balancer = await startBalancer({ targets: [server.url] });
    const chat = await opencode({ workstation: new Workstation(), url: `${balancer.url}/sse`, model }).chat();
    expect(await chat.call('echo', { message: 'before' })).toContain('Echo: before');
    await server.kill();
    await sleep(5000);
    await startEverything('sse', { port: server.port });
    await sleep(5000);
    // This server never answers a POST for a stream that it does not know.
    const silence = sleep(5000, 'No answer');
    expect(await Promise.race([chat.call('echo', { message: 'after' }).catch(String), silence])).not.toContain(
      'Echo: after',
    );
  });

  test("Python's HTTP+SSE client does not survive a restart of its server either", async () => {
    const server = await startEverything('sse');
    const { ask } = startPythonHost(new Workstation(), 'mcp', server.url, 'unused');
    expect((await ask('list_tools')).tools).not.toEqual([]);
    await server.kill();
    await startEverything('sse', { port: server.port });
    expect(await ask('list_tools')).toEqual({ error: expect.any(String) });
  });
});
