// OPENAPI_DOCUMENT names a large document, such as api.github.com.json of @octokit/openapi, to time its loading too.
import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { send } from '../../test/support/http.js';
import { documentOf, startRestService } from '../../test/support/rest-service.js';
import { load, megabytesOf } from '../load.js';
import { median } from '../report.js';
import { OTHER_CORE } from '../rig.js';

const REPLY = '{"id":"order-1","status":"shipped","total":1250}';
const LOADS = 3;
const text = { type: 'string' };
const DOCUMENT = documentOf({
  '/orders': { post: { operationId: 'create', requestBody: { content: { 'application/json': {} } } } },
  '/orders/export': { get: { operationId: 'export' } },
  '/orders/{id}': {
    get: {
      operationId: 'get',
      parameters: [
        { name: 'id', in: 'path', required: true, schema: text },
        { name: 'fields', in: 'query', schema: text },
      ],
    },
  },
});

export default async function openapi(rig, compare) {
  const [mcp, { documentUrl }] = await Promise.all([rig.fixedServer(), startRestService(DOCUMENT)]);
  const service = await rig.nginx(OTHER_CORE, '', `default_type application/json; return 200 '${REPLY}';`);
  const { origin } = new URL(service.url);
  const portico = await rig.portico({
    mcpServers: { mcp: { url: mcp.url }, rest: { openapi: documentUrl, url: origin } },
  });
  const rest = (name, args) => rig.call(portico.endpoint('rest'), name, args);
  const against = 'A small MCP call';
  await compare('A REST service', [
    load(against, portico, rig.call(portico.endpoint('mcp'))),
    load('GET, with a path and a query parameter', portico, rest('get', { id: 'order-1', fields: 'status' }), {
      against,
    }),
    load('POST, with a JSON body', portico, rest('create', { body: { text: 'hello' } }), { against }),
  ]);
  await portico.stop();

  const file = process.env.OPENAPI_DOCUMENT;
  if (!file) return;
  const loads = [];
  for (let i = 0; i < LOADS; i++) loads.push(await loadDocument(rig, mcp.url, { openapi: resolve(file), url: origin }));
  const figure = (key) => median(loads.map((each) => each[key])).toFixed(0);
  console.log(
    `\n${basename(file)}: ${loads[0].tools} tools are listed ${figure('ms')} ms after the config names it. Memory is ` +
      `${figure('before')} MB before, ${figure('peak')} MB at its peak and ${figure('after')} MB afterwards. ` +
      `The slowest call to another server meanwhile took ${figure('slowest')} ms.`,
  );
}

/** Adds the document to a running gateway, while another server is called without a pause. */
async function loadDocument(rig, url, entry) {
  const portico = await rig.portico({ mcpServers: { mcp: { url } } });
  const { pid } = portico.process.child;
  const ask = ({ url, ...request }) => send(url, request);
  const call = () => ask(rig.call(portico.endpoint('mcp')));
  for (let i = 0; i < 500; i++) await call();

  const [before, startedAt] = [megabytesOf(pid), performance.now()];
  let [slowest, listed] = [0, undefined];
  const calling = (async () => {
    while (!listed?.result) {
      const sentAt = performance.now();
      await call();
      slowest = Math.max(slowest, performance.now() - sentAt);
      await sleep(10);
    }
  })();
  portico.writeConfig({ ...portico.config, mcpServers: { mcp: { url }, large: entry } });
  portico.process.child.kill('SIGHUP');
  while (!listed?.result) {
    listed = await ask(rig.request(portico.endpoint('large'), 'tools/list'));
    if (listed.error && listed.status !== 404) throw new Error(listed.text);
    await sleep(10);
  }
  const ms = performance.now() - startedAt;
  await calling;
  const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
  const figures = { tools: listed.result.tools.length, ms, slowest, before, peak, after: megabytesOf(pid) };
  await portico.stop();
  return figures;
}
