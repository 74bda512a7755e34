import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';

const ODD_NAMES = ['pages.get', 'pages/get', 'a__b', 'x'.repeat(100), `${'x'.repeat(99)}y`];
const APP = 'ui://w/a.html';

let wiki;
let crm;
let flaky;
let gateway;
const names = (reply) => reply.result.tools.map((each) => each.name);

function library(label, more = {}) {
  return {
    'tools/call': ({ params }) => textResult(`${label} ran ${params.name}`),
    'resources/list': () => ({ resources: [{ name: 'readme', uri: 'doc://readme' }] }),
    'resources/read': ({ params }) => ({ contents: [{ uri: params.uri, text: `${label} read ${params.uri}` }] }),
    'prompts/list': () => ({ prompts: [{ name: 'brief' }] }),
    'completion/complete': ({ params }) => ({ completion: { values: [label, params.ref.name ?? params.ref.uri] } }),
    ...more,
  };
}

beforeAll(async () => {
  wiki = await startMockServer({
    tools: [
      tool('find'),
      tool('draw', { _meta: { ui: { resourceUri: APP }, 'ui/resourceUri': APP } }),
      tool('redraw'),
      ...ODD_NAMES.map((name) => tool(name)),
    ],
    capabilities: { tools: {}, resources: { subscribe: true }, extensions: { 'io.modelcontextprotocol/ui': {} } },
    on: library('wiki', {
      'resources/templates/list': () => ({ resourceTemplates: [{ name: 'page', uriTemplate: 'page://{id}/text' }] }),
    }),
  });
  crm = await startMockServer({ tools: [tool('find'), tool('get_deal'), tool('refund')], on: library('crm') });
  crm.on['server/discover'] = () => ({
    supportedVersions: ['2026-07-28', '2099-01-01'],
    instructions: 'Deals are in euros.',
    capabilities: {
      tools: {},
      resources: {},
      prompts: {},
      completions: {},
      experimental: { x: {} },
      extensions: { 'io.modelcontextprotocol/tasks': {}, 'com.example/private': {} },
    },
  });
  flaky = await startMockServer({ capabilities: { tools: { listChanged: true }, resources: {} } });
  const gone = `http://127.0.0.1:${await freePort()}/mcp`;
  gateway = await startGateway({
    bounds: { mergedList: '2s' },
    mcpServers: {
      wiki: { url: wiki.url },
      'CRM Prod': { url: crm.url },
      flaky: { url: flaky.url, protocol: 'modern' },
      gone: { url: gone },
    },
    groups: {
      both: { servers: ['wiki', 'CRM Prod'] },
      three: { servers: ['wiki', 'flaky', 'CRM Prod'] },
      broken: { servers: ['flaky', 'gone'] },
      support: { servers: ['wiki', 'CRM Prod'], tools: ['wiki__find', 'crm-prod__get_*'] },
      finder: { servers: ['wiki', 'CRM Prod'], tools: ['wiki__*', 'crm-prod__get_*'], search: true },
    },
  });
});
afterAll(stopAll);

describe('names', () => {
  test('tools are listed server by server, under safe names that route back exactly', async () => {
    const host = await gateway.host('both');
    const listed = names(await host.request('tools/list'));
    const owners = [
      ...wiki.tools.map(({ name }) => `wiki ran ${name}`),
      ...crm.tools.map(({ name }) => `crm ran ${name}`),
    ];
    expect(listed).toHaveLength(owners.length);
    for (const [i, name] of listed.entries()) {
      expect(name).toMatch(/^[A-Za-z0-9_-]{1,64}$/);
      expect((await host.call(name)).result.content[0].text).toBe(owners[i]);
    }
    expect(wiki.received('pages/get').at(-1).headers['mcp-name']).toBe('pages/get');
    expect(names(await host.request('tools/list'))).toEqual(listed);
  });

  test('a bare name is routed when one server offers it, and lists the candidates when two do', async () => {
    const host = await gateway.host('both');
    expect((await host.call('refund')).result.content[0].text).toBe('crm ran refund');
    expect((await host.call('find')).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining('wiki__find or crm-prod__find'),
    });
    expect((await host.call('nothing')).error.code).toBe(-32602);
  });

  test('a bare name is not routed while a server that might offer it is away', async () => {
    const { error } = await (await gateway.host()).call('refund');
    expect(error.message).toMatch(/did not answer \(gone\).*crm-prod__refund/);
  });

  test("a group's other tools are neither listed nor callable, by any spelling", async () => {
    const host = await gateway.host('support');
    const before = crm.received('refund').length;
    expect(names(await host.request('tools/list'))).toEqual(['wiki__find', 'crm-prod__get_deal']);
    for (const name of ['crm-prod__refund', 'refund']) expect((await host.call(name)).error.code).toBe(-32602);
    expect(crm.received('refund')).toHaveLength(before);
  });

  test('the same URI on two servers, and an expanded template, each reach their own server', async () => {
    const host = await gateway.host('both');
    const read = async (uri) => (await host.request('resources/read', { uri })).result.contents[0];
    const { resources } = (await host.request('resources/list')).result;
    expect(await Promise.all(resources.map(({ uri }) => read(uri)))).toEqual([
      { uri: 'wiki+doc://readme', text: 'wiki read doc://readme' },
      { uri: 'crm-prod+doc://readme', text: 'crm read doc://readme' },
    ]);
    const { resourceTemplates } = (await host.request('resources/templates/list')).result;
    expect(resourceTemplates).toEqual([{ name: 'page', uriTemplate: 'wiki+page://{id}/text' }]);
    expect((await read('wiki+page://7/text')).text).toBe('wiki read page://7/text');
    expect(await read('page://7/text')).toEqual({ uri: 'page://7/text', text: 'wiki read page://7/text' });
  });

  test('completion reaches the owner of the prompt or template', async () => {
    const host = await gateway.host('both');
    const complete = async (ref) =>
      (await host.request('completion/complete', { ref, argument: { name: 'a', value: '' } })).result.completion.values;
    expect(await complete({ type: 'ref/prompt', name: 'crm-prod__brief' })).toEqual(['crm', 'brief']);
    expect(await complete({ type: 'ref/resource', uri: 'wiki+page://{id}/text' })).toEqual([
      'wiki',
      'page://{id}/text',
    ]);
  });

  test('an app keeps its scheme, can be read, and calls its tools by their bare names', async () => {
    const host = await gateway.host('both');
    const { _meta } = (await host.request('tools/list')).result.tools.find(({ name }) => name === 'wiki__draw');
    expect(_meta).toEqual({ ui: { resourceUri: 'ui://wiki/w/a.html' }, 'ui/resourceUri': 'ui://wiki/w/a.html' });
    const { contents } = (await host.request('resources/read', { uri: _meta.ui.resourceUri })).result;
    expect(contents).toEqual([{ uri: 'ui://wiki/w/a.html', text: `wiki read ${APP}` }]);
    expect((await host.call('redraw')).result.content[0].text).toBe('wiki ran redraw');
  });

  test('links in results are mapped, but web links and every other byte stay', async () => {
    const content = (prefix) =>
      `[{"type":"resource_link","uri":"${prefix}doc://a"},{"type":"resource_link","uri":"https://example.com/a"},` +
      `{"type":"resource","resource":{"uri":"${prefix}doc://b","text":"doc://b"}}],"n":9007199254740993,"f":1.0`;
    wiki.on.links = (x) => x.end(`{"jsonrpc":"2.0","id":${x.id},"result":{"content":${content('')}}}`);
    const host = await gateway.host('both');
    const { body } = host.prepare('tools/call', { name: 'wiki__links', arguments: { n: 0 } }, { id: 1 });
    const reply = await host.call('wiki__links', {}, { body: body.replace('"n":0', '"n":9007199254740993') });
    expect(reply.text).toContain(content('wiki+'));
    expect(wiki.received('links')[0].text).toContain('"n":9007199254740993');
  });
});

test('discovery is the union of what can be routed, with the instructions of each server', async () => {
  const { result } = await (await gateway.host('both')).request('server/discover');
  expect(result.supportedVersions).toEqual(['2026-07-28']);
  expect(result.instructions).toMatch(/## crm-prod\n[^#]*Deals are in euros/);
  expect(result.capabilities).toEqual({
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
    completions: {},
    extensions: { 'io.modelcontextprotocol/ui': {}, 'io.modelcontextprotocol/tasks': {} },
  });
});

describe('a server that misbehaves', () => {
  test.each([
    ['refuses', (x) => x.fail(-32603, 'No.')],
    ['hangs', () => {}],
    ['answers 401', (x) => x.response.writeHead(401).end()],
  ])('and %s is left out of a list that expires soon', async (_, handler) => {
    flaky.on['tools/list'] = handler;
    const reply = await (await gateway.host('three')).request('tools/list');
    expect(names(reply)).toEqual(expect.arrayContaining(['wiki__find', 'crm-prod__find']));
    expect(reply.result.ttlMs).toBeLessThanOrEqual(2000);
    for (const x of flaky.received('tools/list')) if (!x.response.headersSent) x.fail(-32603, 'No.');
  });

  test('is an error only when all fail', async () => {
    flaky.on['tools/list'] = (x) => x.fail(-32603, 'No.');
    const host = await gateway.host('broken');
    const { status, error } = await until(() => host.request('tools/list').then((reply) => reply.error && reply));
    expect([status, error.message]).toEqual([200, expect.stringContaining('flaky, gone')]);
  });

  test('has its malformed tools withheld and reported, and the rest listed', async () => {
    const header = { type: 'object', properties: { a: { type: 'number', 'x-mcp-header': 'A' } } };
    flaky.on['tools/list'] = () => ({
      tools: [{ name: 'bare' }, tool('good'), tool('header', { inputSchema: header })],
    });
    expect(names(await (await gateway.host('flaky')).request('tools/list'))).toEqual(['good']);
    const reported = () => gateway.logs.findLast((line) => line.withheld)?.withheld.map(({ name }) => name);
    await expect.poll(reported).toEqual(['bare', 'header']);
  });
});

describe('pages', () => {
  test('are all followed, and the host gets one with no cursor', async () => {
    flaky.on['tools/list'] = ({ params: { cursor = '0' } }) => ({
      tools: [tool(`t${Number(cursor)}`)],
      nextCursor: cursor === '2' ? '' : String(Number(cursor) + 1),
    });
    const reply = await (await gateway.host('flaky')).request('tools/list');
    expect(names(reply)).toEqual(['t0', 't1', 't2']);
    expect(reply.result).not.toHaveProperty('nextCursor');
  });

  test.each([
    ['has more', () => ({ tools: [tool('second')] }), ['first', 'second']],
    ['refuses it', (x) => x.fail(-32602, 'Invalid cursor'), ['first']],
    ['fails on it', (x) => x.response.writeHead(500).end(), ['first']],
  ])('go on past an empty cursor, where the server %s', async (_, next, expected) => {
    flaky.on['tools/list'] = (x) => (x.params.cursor === '' ? next(x) : { tools: [tool('first')], nextCursor: '' });
    expect(names(await (await gateway.host('flaky')).request('tools/list'))).toEqual(expected);
  });

  test('past the bound go on under a cursor that works for its own caller only', async () => {
    flaky.on['resources/list'] = ({ params: { cursor = '0' } }) => ({
      resources: [{ name: 'r', uri: `r://${cursor}` }],
      nextCursor: cursor === '119' ? undefined : String(Number(cursor) + 1),
    });
    const host = await gateway.host('three');
    const { resources, nextCursor: cursor } = (await host.request('resources/list')).result;
    expect(resources).toHaveLength(102);
    const rest = (await host.request('resources/list', { cursor })).result;
    expect([rest.resources.length, rest.resources[0].uri, rest.nextCursor]).toEqual([20, 'flaky+r://100', undefined]);
    const stranger = await gateway.host('three', { user: 'user-b' });
    expect((await stranger.request('resources/list', { cursor })).error.code).toBe(-32602);
  });
});

describe('a group with search', () => {
  test('lists two tools, finds by words with full schemas, and calls what it found', async () => {
    const host = await gateway.host('finder');
    expect(names(await host.request('tools/list'))).toEqual(['search_tools', 'call_tool']);
    const [best] = (await host.call('search_tools', { query: 'get deals' })).result.structuredContent.tools;
    expect(best).toEqual({ name: 'crm-prod__get_deal', inputSchema: { type: 'object' } });
    const { result } = await host.call('call_tool', { name: best.name, arguments: { id: 7 } });
    expect(result.content[0].text).toBe('crm ran get_deal');
    expect(crm.received('get_deal').at(-1).params.arguments).toEqual({ id: 7 });
    await expect
      .poll(() => gateway.audit)
      .toContainEqual(expect.objectContaining({ endpoint: '/mcp/finder', server: 'crm-prod', name: 'get_deal' }));
  });

  test('neither finds nor calls a tool outside the group, and tells the model what is missing', async () => {
    const host = await gateway.host('finder');
    expect((await host.call('search_tools', { query: 'refund' })).result.structuredContent.tools).toEqual([]);
    expect((await host.call('call_tool', { name: 'crm-prod__refund' })).error.code).toBe(-32602);
    expect((await host.call('search_tools')).result).toMatchObject({ isError: true });
  });
});
