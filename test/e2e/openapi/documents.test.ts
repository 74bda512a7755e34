import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../../support/cleanup.js';
import { PORTICO, startGateway } from '../../support/gateway.js';
import { send } from '../../support/http.js';
import { NodeProcess } from '../../support/node-process.js';
import { freePort, LOOPBACK } from '../../support/ports.js';
import { documentOf, startRestService } from '../../support/rest-service.js';
import { until } from '../../support/until.js';
import { CLIENT, startServerIssuer } from '../credentials/server-issuer.js';

const KEY = 'made-up-key-0123456789';
const get = (operationId, ...tags) => ({ get: { operationId, tags } });
const PATHS = {
  '/orders': get('listOrders', 'Orders'),
  '/invoices': get('listInvoices', 'Invoices'),
  '/invoices/audit': get('dumpAudit', 'Invoices', 'internal'),
  '/users': get('listUsers'),
  '/broken': { get: { operationId: 'broken', parameters: [{ $ref: '/etc/passwd' }] } },
};

let service;
let elsewhere;
let flaky;
let guarded;
let gateway;
let file;

const names = async (endpoint) => {
  const { result, error } = await (await gateway.host(endpoint)).request('tools/list');
  return result?.tools.map(({ name }) => name) ?? error.message;
};
const report = async (name) => (await gateway.admin(`/api/servers/${name}`)).json;
const sendJson = (method, path, body) =>
  gateway.admin(path, { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });

beforeAll(async () => {
  [service, flaky] = await Promise.all([startRestService(documentOf(PATHS)), startRestService(documentOf(PATHS))]);
  elsewhere = await startRestService(documentOf(PATHS, { servers: [{ url: service.url }] }));
  guarded = await startRestService(documentOf(PATHS));
  guarded.answerDocument = ({ headers }) =>
    headers.authorization ? { body: guarded.document, headers: { etag: '"1"' } } : { status: 401 };
  const issuer = await startServerIssuer();
  file = join(tempFolder().path, 'orders.yaml');
  writeFileSync(file, 'openapi: 3.0.3\npaths:\n  /a: { get: { operationId: first } }\n');
  gateway = await startGateway({
    bounds: { serverMessage: '1MiB' },
    mcpServers: {
      orders: { openapi: service.documentUrl },
      chosen: { openapi: service.documentUrl, include: ['tag:invoices', 'listU*'], exclude: ['tag:Intern*'] },
      file: { openapi: file, url: service.url },
      flaky: { openapi: flaky.documentUrl },
      apart: { openapi: elsewhere.documentUrl, url: service.url, headers: { 'x-api-key': KEY } },
      machine: { openapi: service.documentUrl, auth: { type: 'clientCredentials', ...CLIENT, issuer: issuer.url } },
      guarded: { openapi: guarded.documentUrl, auth: { type: 'clientCredentials', ...CLIENT, issuer: issuer.url } },
      named: { openapi: service.documentUrl, auth: { type: 'identity' } },
    },
    rules: [
      { server: 'orders', tool: 'dump*', action: 'deny' },
      { server: '*', action: 'allow' },
    ],
  });
});
afterAll(stopAll);

test('rules, and include and exclude by tag, decide what is listed and what can be called', async () => {
  expect(await names('orders')).toEqual(['listOrders', 'listInvoices', 'listUsers']);
  expect(await names('chosen')).toEqual(['listInvoices', 'listUsers']);
  const host = await gateway.host('chosen');
  expect((await host.call('listInvoices')).result.structuredContent).toEqual({ ok: true });
  for (const name of ['dumpAudit', 'listOrders']) expect((await host.call(name)).error.code).toBe(-32602);
});

test("credentials reach the service, and not the document's own host", async () => {
  const headersOf = async (name) => {
    await (await gateway.host(name)).call('listUsers');
    return service.requests.at(-1).headers;
  };
  expect((await headersOf('apart'))['x-api-key']).toBe(KEY);
  expect(JSON.stringify(elsewhere.documentRequests)).not.toContain(KEY);
  const [, claims] = (await headersOf('named')).authorization.split('.');
  expect(JSON.parse(Buffer.from(claims, 'base64url').toString()).aud).toBe(service.url);
});

test('a refused token is replaced once', async () => {
  service.requests.length = 0;
  service.answer = () => (service.requests.length === 1 ? { status: 401 } : {});
  expect((await (await gateway.host('machine')).call('listUsers')).result.isError).toBeUndefined();
  expect(new Set(service.requests.map(({ headers }) => headers.authorization)).size).toBe(2);
});

test("a document behind the gateway's own token is read with it", async () => {
  expect(await names('guarded')).toHaveLength(4);
  guarded.answerDocument = () => ({ body: documentOf({ '/b': get('second') }) });
});

test('a changed file is served and announced, and a bad one leaves the last good one', async () => {
  const host = await gateway.host('file');
  expect(await names('file')).toEqual(['first']);
  const stream = await host.listen({ toolsListChanged: true });
  await until(() => stream.notifications.length > 0);
  writeFileSync(file, JSON.stringify(documentOf({ '/b': get('second') })));
  await until(() => stream.notifications.some(({ method }) => method === 'notifications/tools/list_changed'));
  await expect.poll(() => names('file')).toEqual(['second']);

  for (const [text, reason] of [
    ['paths: [', 'not valid'],
    [' '.repeat(2 ** 21), '1 MiB'],
  ]) {
    writeFileSync(file, text);
    await expect.poll(async () => (await report('file')).withheld[0]?.reason).toContain(reason);
    expect((await host.call('second')).result.isError).toBeUndefined();
  }
  await expect.poll(() => gateway.logs.filter(({ msg }) => /last good one/.test(msg))).toHaveLength(2);
});

test('an operation that is left out is in the log, the report and the preview', async () => {
  const reason = expect.stringContaining('outside the document');
  expect(await report('orders')).toMatchObject({
    health: 'up',
    transport: 'openapi',
    withheld: [{ name: 'broken', reason }],
  });
  expect(gateway.logs).toContainEqual(
    expect.objectContaining({ server: 'orders', leftOut: [{ name: 'broken', reason }] }),
  );
  const { json } = await sendJson('POST', '/api/servers/new/test', {
    entry: { openapi: service.documentUrl, include: [] },
  });
  expect(json.findings.map(({ found }) => found)).toEqual(['A REST service, with 4 tools.', reason]);
  expect(json.operations).toHaveLength(5);
  expect(json.operations[0]).toEqual({ name: 'listOrders', method: 'GET', path: '/orders', tags: ['Orders'] });
  expect(json.operations[4].leftOut).toEqual(reason);
});

test('the admin API adds a REST service by URL, and reads no file', async () => {
  for (const openapi of [file, 'orders.yaml', `file://${file}`, 'http:orders.yaml'])
    expect((await sendJson('PUT', '/api/servers/added', { openapi, url: service.url })).status).toBe(400);
  expect((await sendJson('PUT', '/api/servers/added', { openapi: service.documentUrl, pin: true })).status).toBe(201);
  expect(await names('added')).toEqual([]);
  expect((await report('added')).pending).toBe(4);
});

test('a document that names another server is refused until "url" says where the service is', async () => {
  const { json } = await sendJson('POST', '/api/servers/new/test', { entry: { openapi: elsewhere.documentUrl } });
  expect(json).toMatchObject({ ok: false, findings: [{ found: expect.stringContaining('Set "url"') }] });
});

test('a service that is down keeps its list, shows as down, and comes back without a call', async () => {
  const host = await gateway.host('flaky');
  await names('flaky');
  await flaky.stop();
  expect(await report('flaky')).toMatchObject({ health: 'failing', problem: expect.stringContaining('ECONNREFUSED') });
  await expect.poll(async () => (await host.call('listUsers')).text).toContain('keeps failing');
  expect(await names('flaky')).toHaveLength(4);
  await flaky.start();
  await until(() => flaky.requests.length > 0);
  expect(flaky.requests[0].method).toBe('HEAD');
  await expect.poll(async () => (await host.call('listUsers')).result?.structuredContent).toEqual({ ok: true });
});

test('a document that is missing at first is served once it is there', async () => {
  const late = await startRestService('Starting');
  await sendJson('PUT', '/api/servers/late', { openapi: late.documentUrl });
  expect(await names('late')).toContain('cannot be used');
  late.document = documentOf({ '/a': get('first') });
  await expect.poll(() => names('late')).toEqual(['first']);
});

test('a document that changes at its URL is served', async () => {
  await expect.poll(() => names('guarded')).toEqual(['second']);
  expect(guarded.documentRequests.map(({ headers }) => headers['if-none-match'])).toContain('"1"');
});

test('check names a tag that no operation has', async () => {
  const entry = { openapi: service.documentUrl, exclude: ['tag:intrenal', 'tag:internal'] };
  const { json } = await sendJson('POST', '/api/servers/new/test', { entry });
  expect(json.findings.filter(({ found }) => found.includes('tag:'))).toMatchObject([
    { found: 'No tool has "tag:intrenal".' },
  ]);
});

test('serve --openapi needs no config file', async () => {
  const [port, adminPort] = [await freePort(), await freePort()];
  const flags = ['--openapi', `orders=${service.documentUrl}`, '--port', `${port}`, '--admin-port', `${adminPort}`];
  const logs = [];
  const serve = new NodeProcess([PORTICO, 'serve', ...flags], {
    cwd: tempFolder().path,
    onLine: (line) => logs.push(line),
  });
  await serve.ready(() => send(`http://${LOOPBACK}:${adminPort}/readyz`, { agent: false }).catch(() => false));
  await until(() => logs.some((line) => line.includes('"server":"orders","tools":4')));
});
