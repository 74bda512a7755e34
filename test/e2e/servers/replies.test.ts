import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { said, startNotebook } from '../../support/notebooks.js';
import { connectLegacy, connectModern } from '../../support/sdk-clients.js';

const JSON_REPLY = { 'content-type': 'application/json' };
const STREAM = { 'content-type': 'text/event-stream' };
const LOG_LEVEL = 'io.modelcontextprotocol/logLevel';
const RESULT = { resultType: 'complete', ...textResult('done') };
const event = (data) => `data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`;

/** A legacy stdio server that echoes ids as strings, and writes null for what it leaves out. */
const SLOPPY = `require('readline').createInterface(process.stdin).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = { initialize: { protocolVersion: '2025-06-18', capabilities: { tools: [] }, serverInfo: { name: 's', version: '1' } },
    'tools/call': { content: [], isError: null }, 'tools/list': { tools: null } };
  const rest = params?.name === 'blank' ? {} : method in results ? { result: results[method], error: null } : { result: null, error: { code: -32601, message: 'No.' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id: String(id), ...rest }));
});`;

let mock, notebook, sse, gateway;

beforeAll(async () => {
  mock = await startMockServer({ capabilities: { tools: {}, resources: {}, prompts: {} } });
  [notebook, sse] = await Promise.all([startNotebook(), startNotebook('sse')]);
  const odd = await startMockServer({
    tools: [
      tool('php', { inputSchema: { type: 'object', properties: [] }, description: null }),
      tool('bad', { inputSchema: 7 }),
    ],
  });
  const mcpServers = {
    modern: { url: mock.url },
    legacy: notebook.entry,
    sse: sse.entry,
    odd: { url: odd.url },
    stdio: { command: process.execPath, args: ['-e', SLOPPY], timeout: '10s' },
  };
  gateway = await startGateway({ mcpServers });
});
afterAll(stopAll);

const legacyHost = async (name) => LegacyHost.connect(gateway.endpoint(name), { token: await gateway.token() });

/** Makes a server answer `method` with `write(response, id)`, and returns a modern host of that server. */
function answering(name, method, write) {
  const intercept = ({ message, response }) => message?.method === method && (write(response, message.id) ?? true);
  if (name === 'modern') mock.on = { [method]: ({ response, id }) => void write(response, id) };
  else (name === 'sse' ? sse : notebook).intercept = intercept;
  return gateway.host(name);
}

const json =
  (members, status = 200) =>
  (response, id) =>
    response.writeHead(status, JSON_REPLY).end(JSON.stringify({ jsonrpc: '2.0', id, ...members }));

describe.each(['modern', 'legacy'])('a %s server', (name) => {
  const call = async (write, options) =>
    (await answering(name, 'tools/call', write)).call('count', {}, { id: 7, ...options });

  test.each([
    ['"error": null beside its result', json({ result: RESULT, error: null })],
    [
      'null for every field that it did not set',
      json({ method: null, params: null, result: { ...RESULT, isError: null, _meta: null } }),
    ],
    ['the id as a string', (response, id) => json({ result: RESULT })(response, String(id))],
    [
      'a byte-order mark',
      (response, id) =>
        response.writeHead(200, JSON_REPLY).end(`\uFEFF${JSON.stringify({ jsonrpc: '2.0', id, result: RESULT })}`),
    ],
    [
      'JSON labelled as text',
      (response, id) =>
        response
          .writeHead(200, { 'content-type': 'text/plain' })
          .end(JSON.stringify({ jsonrpc: '2.0', id, result: RESULT })),
    ],
    ...[{ beat: 7 }, 'ping', '[DONE]', { id: 3, type: 'heartbeat' }].map((beat) => [
      `the event ${JSON.stringify(beat)} before its result`,
      (response, id) =>
        response.writeHead(200, STREAM).end(event(beat) + event({ jsonrpc: '2.0', id, result: RESULT })),
    ]),
  ])('may send %s', async (_, write) => {
    expect((await call(write)).json).toEqual({ jsonrpc: '2.0', id: 7, result: RESULT });
  });

  test('may send "result": null beside its error', async () => {
    const error = { code: -32602, message: 'No such city.' };
    expect((await call(json({ result: null, error }))).json).toEqual({ jsonrpc: '2.0', id: 7, error });
  });

  test.each([
    ['resources/list', 'resources', { resources: null, nextCursor: null }],
    ['prompts/list', 'prompts', {}],
  ])('may answer %s with no %s array', async (method, field, result) => {
    const host = await answering(name, method, json({ result: { resultType: 'complete', ...result } }));
    expect((await host.request(method)).result?.[field]).toEqual([]);
  });

  test('is named at once when its response is broken, though its stream stays open', async () => {
    const { error } = await call((response, id) =>
      response.writeHead(200, STREAM).write(event({ jsonrpc: '2.0', id, result: 7 })),
    );
    expect(error).toMatchObject({ code: -31003, message: expect.stringContaining(`"${name}"`) });
  });

  test.each([-32050, -32099, -32042])('has the reserved code %i replaced for a modern host', async (code) => {
    const { error } = await call(json({ error: { code, message: 'Quota.' } }));
    expect(error).toEqual({ code: -32603, message: 'Quota.', data: { serverCode: code } });
  });

  test.each([-32050, -32002, -32001])('keeps the code %i for a legacy host', async (code) => {
    await answering(name, 'tools/call', json({ error: { code, message: 'Quota.' } }));
    expect((await (await legacyHost(name)).call('count')).error).toEqual({ code, message: 'Quota.' });
  });
});

test.each(['modern', 'legacy', 'sse'])("a %s server's reason for a 403 reaches the host", async (name) => {
  const error = { code: -32003, message: 'Only managers may do this.' };
  const host = await answering(name, 'tools/call', json({ error }, 403));
  expect(await host.call('count')).toMatchObject({ status: 200, error });
});

test("a 401's text, which may quote the gateway's key, does not reach the host", async () => {
  const host = await answering(
    'modern',
    'tools/call',
    json({ error: { code: -32001, message: 'Bad key sk-1.' } }, 401),
  );
  const { error } = await host.call('count');
  expect([error.code, error.message.includes('sk-1')]).toEqual([-31004, false]);
});

test("a legacy server's own meaning for -32020 is not taken for a header mismatch", async () => {
  const host = await answering('legacy', 'tools/call', json({ error: { code: -32020, message: 'Locked.' } }));
  expect(await host.call('count')).toMatchObject({ status: 200, error: { code: -32603 } });
});

test("a legacy server's -32601 for an unknown tool reaches a modern host as an error, not as HTTP 404", async () => {
  const host = await answering('legacy', 'tools/call', json({ error: { code: -32601, message: 'Unknown tool.' } }));
  expect(await host.call('count')).toMatchObject({ status: 200, error: { code: -32602, message: 'Unknown tool.' } });
});

test('a modern host gets only the log lines and the progress that it asked for', async () => {
  mock.on = {
    chatty(exchange) {
      for (const level of ['debug', 'error']) exchange.notify('notifications/message', { level, data: level });
      for (const progressToken of ['other', '5'])
        exchange.notify('notifications/progress', { progressToken, progress: 1 });
      return RESULT;
    },
  };
  const host = await gateway.host('modern');
  expect((await host.call('chatty')).notifications).toEqual([]);
  const { notifications } = await host.call('chatty', {}, { meta: { progressToken: 5, [LOG_LEVEL]: 'info' } });
  expect(notifications.map(({ params }) => params.level ?? params.progressToken)).toEqual(['error', 5]);
});

test.each([-5, '60000', null])('a ttlMs of %j is read as 0', async (ttlMs) => {
  mock.on = { 'resources/read': () => ({ contents: [], ttlMs, cacheScope: 'shared' }) };
  const { result } = await (await gateway.host('modern')).request('resources/read', { uri: `test://${ttlMs}` });
  expect(result).toMatchObject({ ttlMs: 0, cacheScope: 'private' });
});

describe('a stdio server that echoes ids as strings and writes nulls', () => {
  test('works with the official client', async () => {
    const client = await connectLegacy(gateway.endpoint('stdio'), { token: await gateway.token() });
    expect(client.getServerCapabilities().tools).toBeDefined();
    expect(await client.callTool({ name: 'any' })).toEqual({ content: [] });
    expect((await client.listTools()).tools).toEqual([]);
  });

  test('is named at once when a response has no result', async () => {
    expect((await (await gateway.host('stdio')).call('blank')).error.code).toBe(-31003);
  });
});

test('a host may write null for what it leaves out, and the server is not sent it', async () => {
  notebook.intercept = undefined;
  const host = await legacyHost('legacy');
  expect((await host.request('tools/list', null)).result.tools).not.toEqual([]);
  expect((await host.request('tools/list', { cursor: null, _meta: null })).result.tools).not.toEqual([]);
  expect((await host.notify('notifications/roots/list_changed', null)).status).toBe(202);
  expect(
    said(await host.request('tools/call', { name: 'count', arguments: null, _meta: { progressToken: null } })).count,
  ).toBe(1);
  expect(notebook.received('count').at(-1).params).toEqual({ name: 'count' });
});

test('a host that sends a key twice is refused, even if one of them is null', async () => {
  const body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"count"},"params":null}';
  expect((await (await legacyHost('legacy')).post(body)).status).toBe(400);
});

test.each([connectLegacy, connectModern])(
  'one odd tool does not cost an official client the merged list',
  async (connect) => {
    mock.on = {};
    const { tools } = await (await connect(gateway.endpoint(), { token: await gateway.token() })).listTools();
    const names = tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(['modern__echo', 'odd__php']));
    expect(names).not.toContain('odd__bad');
  },
);
