import { describe, expect, test } from 'vitest';
import { documentOf } from '../../support/rest-service.js';
import { converted } from './converted.js';

const VALUES = ['blue', ['blue', 'black'], { R: 100, G: 200 }];

async function requestsWith(parameter, values = VALUES, path = '/x') {
  const parameters = [{ name: 'color', ...parameter }];
  const { request } = await converted(documentOf({ [path]: { get: { operationId: 'get', parameters } } }));
  return values.map((color) => request('get', { color }));
}

describe('every style is written as in the specification\'s "Style Examples"', () => {
  test.each([
    ['simple', false, 'blue blue,black R,100,G,200'],
    ['simple', true, 'blue blue,black R=100,G=200'],
    ['label', false, '.blue .blue,black .R,100,G,200'],
    ['label', true, '.blue .blue.black .R=100.G=200'],
    ['matrix', false, ';color=blue ;color=blue,black ;color=R,100,G,200'],
    ['matrix', true, ';color=blue ;color=blue;color=black ;R=100;G=200'],
  ])('%s in a path, explode %s', async (style, explode, expected) => {
    const requests = await requestsWith({ in: 'path', style, explode }, VALUES, '/x/{color}');
    expect(requests.map(({ path }) => path.slice(3)).join(' ')).toBe(expected);
  });

  test.each([
    ['form', false, 'color=blue color=blue,black color=R,100,G,200'],
    [undefined, undefined, 'color=blue color=blue&color=black R=100&G=200'],
    ['spaceDelimited', undefined, 'color=blue color=blue%20black color=R%20100%20G%20200'],
    ['pipeDelimited', undefined, 'color=blue color=blue%7Cblack color=R%7C100%7CG%7C200'],
    ['deepObject', true, 'color=blue color%5B0%5D=blue&color%5B1%5D=black color%5BR%5D=100&color%5BG%5D=200'],
  ])('%s in a query, explode %s', async (style, explode, expected) => {
    const requests = await requestsWith({ in: 'query', style, explode });
    expect(requests.map(({ path }) => path.slice(3)).join(' ')).toBe(expected);
  });

  test('in a header and a cookie', async () => {
    const headers = await requestsWith({ in: 'header', explode: true });
    expect(headers.map((each) => each.headers.color)).toEqual(['blue', 'blue,black', 'R=100,G=200']);
    const [{ cookies }] = await requestsWith({ in: 'cookie', style: 'cookie' }, ['a=/%20']);
    expect(cookies).toEqual([['color', 'a=/%20']]);
    await expect(requestsWith({ in: 'cookie', style: 'cookie' }, ['a; admin=1'])).rejects.toThrow('cannot carry');
  });
});

test('a parameter with JSON content is sent as JSON, and a whole query as its pairs', async () => {
  const [json] = await requestsWith({ in: 'query', content: { 'application/json': {} } }, [{ a: 'b' }]);
  expect(json.path).toBe('/x?color=%7B%22a%22%3A%22b%22%7D');
  const content = { 'application/x-www-form-urlencoded': {} };
  const whole = await requestsWith({ in: 'querystring', content }, [{ a: 'b c', d: [1, 2] }, 'a=b#c']);
  expect(whole.map(({ path }) => path)).toEqual(['/x?a=b%20c&d=1&d=2', '/x?a=b%23c']);
});

test('allowReserved lets no value start another parameter', async () => {
  const [{ path }] = await requestsWith({ in: 'query', allowReserved: true }, ['a/b:c&d=e;f#g+h']);
  expect(path).toBe('/x?color=a/b:c%26d%3De%3Bf%23g%2Bh');
});

test('values that only together, or with their style, make a dot segment are refused', async () => {
  await expect(requestsWith({ in: 'path', style: 'label' }, ['.'], '/x/{color}')).rejects.toThrow('".."');
  await expect(requestsWith({ in: 'path' }, ['.'], '/x/.{color}/y')).rejects.toThrow('".."');
  const [{ path }] = await requestsWith({ in: 'path' }, ['%2e%2e'], '/x/{color}');
  expect(path).toBe('/x/%252e%252e');
});

test('a value is refused only where a router would prefer another operation', async () => {
  const paths = ['/v1/{name}', '/v1/{name}:cancel', '/{kind}/me', '/v1/{name}/files/{path}'];
  const { request } = await converted(
    documentOf(Object.fromEntries(paths.map((path, at) => [path, { post: { operationId: `t${at}` } }]))),
  );
  expect(() => request('t0', { name: 'job:cancel' })).toThrow('another operation');
  expect(() => request('t2', { kind: 'v1' })).toThrow('another operation');
  expect(request('t0', { name: 'me' }).path).toBe('/v1/me');
  expect(request('t1', { name: 'job' }).path).toBe('/v1/job:cancel');
  expect(request('t3', { name: 'a', path: 'src/a.ts' }).path).toBe('/v1/a/files/src%2Fa.ts');
});

test("Swagger's collection formats, forms and files are sent as Swagger says", async () => {
  const list = (name, collectionFormat, at = 'query') => ({ name, in: at, type: 'array', items: {}, collectionFormat });
  const operation = (operationId, parameters, consumes = undefined) => ({
    post: { operationId, parameters, consumes },
  });
  const { request, leftOut } = await converted({
    swagger: '2.0',
    host: 'orders.example',
    basePath: '/v1',
    parameters: { note: { name: 'note', in: 'formData', type: 'string' } },
    paths: {
      '/q/{p}': operation('q', [list('p', 'pipes', 'path'), list('a'), list('b', 'tsv'), list('c', 'multi')]),
      '/f': operation(
        'f',
        [list('a', undefined, 'formData'), list('b', 'ssv', 'formData'), { $ref: '#/parameters/note' }],
        ['application/x-www-form-urlencoded'],
      ),
      '/u': operation('u', [{ name: 'file', in: 'formData', type: 'file' }]),
      '/bad': operation('bad', [null, { name: 'x' }]),
    },
  });
  const two = [1, 2];
  expect(request('q', { p: two, a: two, b: two, c: two }).path).toBe('/v1/q/1%7C2?a=1,2&b=1%092&c=1&c=2');
  expect(`${request('f', { body: { a: two, b: two, note: 'n' } }).body}`).toBe('a=1,2&b=1%202&note=n');
  expect(`${request('u', { body: { file: 'aGk=' } }).body}`).toContain(
    'filename="file"\r\nContent-Type: application/octet-stream\r\n\r\nhi',
  );
  expect(Object.keys(leftOut)).toEqual(['bad']);
});

test("3.2's methods and streams of JSON are sent", async () => {
  const requestBody = { content: { 'application/jsonl': { itemSchema: { type: 'object' } } } };
  const item = { query: { operationId: 'find', requestBody }, additionalOperations: { COPY: {} } };
  const { request, tools } = await converted(documentOf({ '/x': item }, { openapi: '3.2.0' }));
  expect(`${request('find', { body: [{ a: 1 }, { b: 2 }] }).body}`).toBe('{"a":1}\n{"b":2}\n');
  expect(tools).toMatchObject({ find: { annotations: { readOnlyHint: true } }, copy_x: { description: 'COPY /x' } });
});

describe('where requests go', () => {
  const pathWith = async (servers, settings = {}, own = undefined) => {
    const api = await converted(
      documentOf({ '/x': { get: { operationId: 'get', servers: own } } }, { servers }),
      settings,
    );
    return api.leftOut.get ?? api.request('get').path;
  };

  test("without a url, to the document's first server on the document's own host", async () => {
    expect(await pathWith(undefined)).toBe('/x');
    expect(await pathWith([{ url: 'v2/' }])).toBe('/docs/v2/x');
    expect(await pathWith([{ url: 'http://orders.example/{v}', variables: { v: { default: 'v3' } } }])).toBe('/v3/x');
    for (const url of [
      'https://other.example',
      '//orders.example:8443',
      'file:///etc',
      'https://orders.example@other.example',
    ])
      await expect(pathWith([{ url }])).rejects.toThrow('Set "url"');
    const inClear = { documentUrl: 'http://orders.example/api.json' };
    await expect(pathWith([{ url: 'https://orders.example' }], inClear)).rejects.toThrow('Set "url"');
  });

  test("an operation's own server counts only beneath the url", async () => {
    const [root, settings] = [
      [{ url: 'https://api.example/v1' }],
      { serviceUrl: 'https://proxy.example/orders?key=k' },
    ];
    expect(await pathWith(root, settings)).toBe('/orders/x?key=k');
    expect(await pathWith(root, settings, [{ url: 'https://api.example/v1/beta' }])).toBe('/orders/beta/x?key=k');
    expect(await pathWith([{ url: 'http://api.example/v1' }], settings, root)).toBe('/orders/x?key=k');
    for (const url of ['https://files.example/v1', 'https://proxy.example/payroll'])
      expect(await pathWith(root, settings, [{ url }])).toContain('outside');
  });
});
