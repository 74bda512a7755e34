import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { documentOf, startRestService } from '../../support/rest-service.js';
import { connectLegacy, connectModern } from '../../support/sdk-clients.js';

const KEY = 'made-up-key-0123456789';
const PNG = Buffer.from('89504e470d0a1a0a00ff', 'hex');
const text = { type: 'string' };
const inPath = (name) => ({ name, in: 'path', required: true, schema: text });
const bodyOf = (type, schema, encoding = undefined) => ({ required: true, content: { [type]: { schema, encoding } } });
const post = (operationId, ...body) => ({ post: { operationId, requestBody: bodyOf(...body) } });
const answers = { 200: { content: { 'application/json': { schema: { type: 'object', required: ['id'] } } } } };

const document = documentOf(
  {
    '/orders': {
      get: {
        operationId: 'listOrders',
        parameters: [
          { name: 'tenant', in: 'query', schema: text },
          { name: 'after', in: 'query', schema: { type: 'integer' } },
          { name: 'filter', in: 'query', schema: { type: 'object' } },
          { name: 'X-Trace', in: 'header', schema: text },
          { name: 'X-Api-Key', in: 'header', required: true, schema: text },
          { name: 'Host', in: 'header', schema: text },
          { name: 'theme', in: 'cookie', schema: text },
        ],
      },
      ...post('createOrder', 'application/json', { type: 'object' }),
    },
    '/orders/export': { get: { operationId: 'exportOrders' } },
    '/orders/{id}': { parameters: [inPath('id')], get: { operationId: 'getOrder', responses: answers } },
    '/orders/{id}/secrets': { get: { operationId: 'getSecrets' } },
    '/form': post('form', 'application/x-www-form-urlencoded', { type: 'object' }, { meta: { style: 'deepObject' } }),
    '/upload': post('upload', 'multipart/form-data', { properties: { file: { type: 'string', format: 'binary' } } }),
    '/image': post('image', 'image/png', {}),
    '/note': post('note', 'text/plain', text),
  },
  { servers: [{ url: '/v2' }] },
);

let service;
let gateway;
let host;

beforeAll(async () => {
  service = await startRestService(document);
  gateway = await startGateway({
    mcpServers: {
      orders: {
        openapi: service.documentUrl,
        headers: { 'x-api-key': KEY, cookie: 'session=ours', Accept: 'application/vnd.orders+json' },
      },
    },
  });
  host = await gateway.host('orders');
});
beforeEach(() => {
  service.requests.length = 0;
  service.answer = () => ({});
});
afterAll(stopAll);

async function sent(name, args) {
  const { result } = await host.call(name, args);
  expect(result.isError, JSON.stringify(result)).toBeUndefined();
  return service.requests.at(-1);
}

async function resultOf(reply, name = 'getOrder', args = { id: '1' }) {
  service.answer = () => reply;
  return (await host.call(name, args)).result;
}

describe('requests', () => {
  test('parameters go to the path, the query, headers and cookies, beside the configured headers', async () => {
    expect(await sent('getOrder', { id: 'a b/ü?#' })).toMatchObject({ url: '/v2/orders/a%20b%2F%C3%BC%3F%23' });
    expect(
      await sent('listOrders', { tenant: 'a&b=c', 'X-Trace': 't', theme: 'dark; a=b', after: null }),
    ).toMatchObject({
      url: '/v2/orders?tenant=a%26b%3Dc',
      headers: {
        'x-trace': 't',
        accept: 'application/vnd.orders+json',
        'x-api-key': KEY,
        cookie: 'session=ours; theme=dark%3B%20a%3Db',
      },
    });
  });

  test('64-bit numbers are kept, in both directions', async () => {
    service.answer = () => ({ body: '{"id": 9007199254740993}' });
    const call = (name, args) => {
      const { body } = host.prepare('tools/call', { name, arguments: args });
      return host.call(name, args, { body: body.replace('"LONG"', '9223372036854775807') });
    };
    expect((await call('listOrders', { after: 'LONG' })).text).toContain(
      '"structuredContent":{"id": 9007199254740993}',
    );
    await call('createOrder', { body: { id: 'LONG' } });
    expect(service.requests[0].url).toBe('/v2/orders?after=9223372036854775807');
    expect(service.requests[1].body.toString()).toBe('{"id":9223372036854775807}');
  });

  test('a body may be any JSON value, a form, text or bytes', async () => {
    expect((await sent('createOrder', { body: [1, 'a'] })).body.toString()).toBe('[1,"a"]');
    const form = await sent('form', { body: { to: ['a', 'b c'], meta: { k: [{ x: 1 }] }, json: { a: 1 } } });
    expect([...new URLSearchParams(form.body.toString())].join(' ')).toBe('to,a to,b c meta[k][0][x],1 json,{"a":1}');
    expect((await sent('note', { body: 'héllo\n' })).body.toString()).toBe('héllo\n');
    expect(await sent('image', { body: PNG.toString('base64') })).toMatchObject({
      body: PNG,
      headers: { 'content-type': 'image/png' },
    });
  });

  test('a multipart body carries files, with their names and types', async () => {
    const file = `data:image/png;name=a%20b.png;base64,${PNG.toString('base64')}`;
    const { body, headers } = await sent('upload', { body: { file, tags: ['x', 'y'], 'a"\r\nb': { n: 1 } } });
    const form = await new Response(body, { headers: { 'content-type': headers['content-type'] } }).formData();
    expect(form.get('file')).toMatchObject({ name: 'a b.png', type: 'image/png' });
    expect(Buffer.from(await form.get('file').arrayBuffer())).toEqual(PNG);
    expect([...form].slice(1).join(' ')).toBe('tags,x tags,y a"\r\nb,{"n":1}');
  });

  test.each([
    ['getOrder', { id: '..' }, '".."'],
    ['getOrder', { id: '../../admin' }, '".."'],
    ['getOrder', { id: '..\\admin' }, '".."'],
    ['getOrder', { id: '' }, 'cannot be empty'],
    ['getOrder', { id: '/' }, 'cannot be empty'],
    ['getOrder', { id: 'export.json' }, 'another operation'],
    ['getOrder', { id: 'export' }, 'another operation'],
    ['getOrder', { id: 'EXPORT/' }, 'another operation'],
    ['getOrder', { id: '1/secrets' }, 'another operation'],
    ['getOrder', {}, '"id" is required'],
    ['listOrders', { 'X-Trace': 'a\r\nx-admin: 1' }, 'line break'],
    ['listOrders', { 'X-Api-Key': 'mine' }, 'no argument "X-Api-Key"'],
    ['listOrders', { Host: 'other' }, 'no argument "Host"'],
    ['listOrders', { Tenant: 'other' }, 'This tool takes tenant, after'],
    ['listOrders', { filter: { 'Tenant[]': 'other' } }, 'another parameter'],
    ['listOrders', { filter: { _method: 'DELETE' } }, 'another parameter'],
    ['listOrders', { tenant: { admin: true } }, 'cannot be an object'],
    ['listOrders', { tenant: ['a', 'b'] }, 'cannot be an array'],
    ['form', { body: { _method: 'DELETE' } }, 'another operation'],
    ['createOrder', {}, '"body" is required'],
    ['image', { body: 'not base64!' }, 'base64'],
  ])('%s with %j is refused, and nothing is sent', async (name, args, reason) => {
    const { result } = await host.call(name, args);
    expect(result).toMatchObject({ isError: true });
    expect(result.content[0].text).toContain(reason);
    expect(service.requests).toEqual([]);
  });

  test('an unknown tool is a protocol error', async () => {
    expect((await host.call('constructor')).error.code).toBe(-32602);
  });
});

describe('results', () => {
  test.each([connectModern, connectLegacy])(
    'a reply that breaks its schema reaches the model (%#)',
    async (connect) => {
      const client = await connect(gateway.endpoint(), { token: await gateway.token() });
      await client.listTools();
      for (const body of [{ other: true }, [1]]) {
        service.answer = () => ({ body });
        const result = await client.callTool({ name: 'orders__getOrder', arguments: { id: '1' } });
        expect(JSON.parse(result.content[0].text)).toEqual(body);
      }
    },
  );

  test('JSON is structured content, also when compressed or mislabelled', async () => {
    const zipped = { body: gzipSync('{"a":1}'), headers: { 'content-encoding': 'gzip' } };
    const mislabelled = { body: '\uFEFF{"a":1}', headers: { 'content-type': 'text/html' } };
    for (const reply of [zipped, mislabelled])
      expect(await resultOf(reply)).toMatchObject({ structuredContent: { a: 1 }, content: [{ text: '{"a":1}' }] });
    expect(await resultOf({ body: '{"a":' })).toEqual({
      resultType: 'complete',
      content: [{ type: 'text', text: '{"a":' }],
    });
  });

  test('text, images, sound, files and empty replies each have their own kind', async () => {
    const first = async (type, body, headers = {}) =>
      (await resultOf({ body, headers: { 'content-type': type, ...headers } })).content[0];
    const data = PNG.toString('base64');
    expect(await first('text/csv; charset=ISO-8859-1', Buffer.from('é', 'latin1'))).toEqual({
      type: 'text',
      text: 'é',
    });
    expect(await first('image/png', PNG)).toEqual({ type: 'image', data, mimeType: 'image/png' });
    expect(await first('audio/wav', PNG)).toEqual({ type: 'audio', data, mimeType: 'audio/wav' });
    expect(await first('application/pdf', PNG, { 'content-disposition': 'attachment; filename="a.pdf"' })).toEqual({
      type: 'resource',
      resource: { uri: 'attachment:a.pdf', mimeType: 'application/pdf', blob: data },
    });
    const empty = await resultOf({ status: 204, body: '', headers: { 'content-encoding': 'gzip' } });
    expect(empty.content).toEqual([{ type: 'text', text: 'HTTP 204 No Content' }]);
  });

  test('the link to the next page is passed on, and cookies are not', async () => {
    const { content } = await resultOf({ headers: { link: '</v2/orders?page=2>; rel="next"', 'set-cookie': 'a=b' } });
    expect(content[1].text).toBe('HTTP 200 OK\nlink: </v2/orders?page=2>; rel="next"');
  });

  test.each([400, 401, 403, 404, 429, 500, 503])(
    "HTTP %i is a tool error in the service's words, without our key",
    async (status) => {
      const result = await resultOf({ status, body: { message: `No such order for ${KEY}` } });
      expect(result.isError).toBe(true);
      expect(result.content[0].text).toMatch(
        new RegExp(`^HTTP ${status} .*\n{"message":"No such order for \\[hidden]"}$`),
      );
    },
  );

  test('only a safe method is sent again', async () => {
    service.answer = () => (service.requests.length % 2 === 1 ? { status: 503 } : {});
    expect((await host.call('getOrder', { id: '1' })).result.isError).toBeUndefined();
    expect((await host.call('createOrder', { body: {} })).result.isError).toBe(true);
    expect(service.requests.map(({ method }) => method)).toEqual(['GET', 'GET', 'POST']);
  });

  test('a redirect is followed within the service, and not to another host or operation', async () => {
    const other = await startRestService({});
    const follow = async (location) => {
      service.answer = ({ url }) => (url === '/v2/orders/1' ? { status: 302, headers: { location } } : {});
      return (await host.call('getOrder', { id: '1' })).result.content[0].text;
    };
    expect(await follow('/v2/orders/2/')).toBe('{"ok":true}');
    for (const location of [`${other.url}/v2/orders/2`, '/v2/orders/1/secrets', '/admin'])
      expect(await follow(location)).toBe(`HTTP 302 Found\nlocation: ${location}`);
    expect(other.requests).toEqual([]);
  });
});
