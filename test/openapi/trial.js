// test/hosts/offline node test/openapi/trial.js [--fastmcp] DOCUMENT...
// Serves each OpenAPI document, calls every tool with generated arguments, and has openapi-backend judge the requests.
// Run it once with no document first, with the network, to install the peers. docs/openapi.md has the method.
import { basename, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { z } from 'zod';
import { install } from '../hosts/install.js';
import { PEERS } from '../hosts/peers.js';
import { stopAll, stoppable } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startRestService } from '../support/rest-service.js';
import { connectLegacy, connectModern } from '../support/sdk-clients.js';
import { argumentsFor, judgeOf } from './judge.js';

const WAIT = { timeout: 600_000 };
const { values: options, positionals: files } = parseArgs({
  allowPositionals: true,
  options: { fastmcp: { type: 'boolean' }, verbose: { type: 'boolean' } },
});
const python = options.fastmcp && `${install(PEERS.python)}/bin/python`;

/** Each of these gives `tools`, `call(name, args)`, and how many tools both official clients accept. */
async function portico(file, url) {
  const gateway = await startGateway(
    { history: false, mcpServers: { api: { openapi: file, url } } },
    { keepLogs: false },
  );
  const host = await gateway.host('api');
  const { tools } = (await host.request('tools/list')).result;
  const counts = [];
  for (const connect of [connectModern, connectLegacy]) {
    const client = await connect(gateway.endpoint('api'), { token: host.token });
    counts.push((await client.listTools()).tools.length);
  }
  const { withheld } = (await gateway.admin('/api/servers/api')).json;
  for (const { name, reason } of withheld) console.error(`  left out: ${name}: ${reason}`);
  return { tools, accepted: Math.min(...counts), call: async (name, args) => (await host.call(name, args)).result };
}

async function fastmcp(file, url) {
  const client = new Client({ name: 'trial', version: '1' });
  const args = [fileURLToPath(new URL('fastmcp-server.py', import.meta.url)), file, url];
  const env = { FASTMCP_CHECK_FOR_UPDATES: 'off' };
  stoppable(() => client.close());
  await client.connect(
    new StdioClientTransport({ command: python, args, env, stderr: 'ignore', maxBufferSize: 2 ** 29 }),
    WAIT,
  );
  const ask = (method, params) => client.request({ method, params }, z.looseObject({}), WAIT);
  const { tools } = await ask('tools/list', {});
  return { tools, call: (name, args) => ask('tools/call', { name, arguments: args }).catch(String) };
}

async function trial(file, open) {
  const service = await startRestService();
  const [judge, { tools, accepted, call }] = [await judgeOf(file), await open(file, service.url)];
  const row = { operations: judge.operations, tools: tools.length, accepted, judged: 0, valid: 0 };
  for (const { name, inputSchema } of tools) {
    const verdicts = [];
    for (const args of argumentsFor(inputSchema)) {
      service.requests.length = 0;
      const result = await call(name, args);
      const [request] = service.requests;
      const verdict = request ? await judge.problemOf(request) : `nothing was sent: ${JSON.stringify(result)}`;
      if (verdict && options.verbose)
        console.error(`  ${name}: ${verdict.slice(0, 300)} ← ${request?.url.slice(0, 200)}`);
      verdicts.push(verdict);
    }
    if (verdicts.length === 0 && options.verbose) console.error(`  ${name}: no valid arguments were generated`);
    if (verdicts.length === 0 || verdicts.includes(undefined)) continue;
    row.judged++;
    if (verdicts.every((verdict) => verdict === '')) row.valid++;
  }
  return row;
}

for (const file of files) {
  const row = await trial(resolve(file), python ? fastmcp : portico).catch((error) => ({ failed: error.message }));
  console.log(basename(file), JSON.stringify(row));
  await stopAll();
}
