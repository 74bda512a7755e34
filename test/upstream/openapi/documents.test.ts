import { readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { Json } from '../../../src/json/json.ts';
import { repairItem } from '../../../src/protocol/repair-item.ts';
import { documentOf } from '../../support/rest-service.js';
import { converted } from './converted.js';

const EXAMPLES = 'node_modules/@readme/oas-examples';
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const taking = (schema, operationId = 'create') => ({
  post: { operationId, requestBody: { content: { 'application/json': { schema } } } },
});
const ajv = new Ajv2020({ strict: false, logger: false, code: { optimize: false } });

async function inputOf(schema, schemas = {}, openapi = '3.0.3') {
  const { tools } = await converted(documentOf({ '/x': taking(schema) }, { openapi, components: { schemas } }));
  return tools.create.inputSchema;
}

test('every sample of @readme/oas-examples gives tools that need no repair, with schemas that compile', async () => {
  const files = readdirSync(EXAMPLES, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /^\d.*\.(json|yaml)$/.test(name),
  );
  expect(files.length).toBeGreaterThan(100);
  const reasons = new Set();
  const compiled = new Set();
  for (const file of files) {
    const { text, leftOut } = await converted(readFileSync(`${EXAMPLES}/${file}`), { serviceUrl: 'http://127.0.0.1' });
    for (const tool of Json.read(Buffer.from(text)).items) {
      expect(repairItem('tools/list', tool), file).toBe(tool);
      expect(tool.get('name').string).toMatch(/^[\w.-]{1,128}$/);
      const schema = tool.get('inputSchema');
      if (!compiled.has(schema.text)) ajv.compile(schema.parse());
      compiled.add(schema.text);
    }
    for (const reason of Object.values(leftOut)) reasons.add(reason.replace(/from \S+/, 'from …'));
  }
  expect([...reasons]).toEqual(['it is served from … which is outside this server\'s "url"']);
});

describe('schemas', () => {
  test('recursive references stay references, and an argument shows its type', async () => {
    const node = {
      type: 'object',
      properties: { children: { type: 'array', items: ref('Node') }, owner: ref('a~1b') },
    };
    const schema = await inputOf(ref('Node'), { Node: node, 'a/b': { type: 'string' }, Unused: {} });
    expect(schema.properties.body.type).toBe('object');
    expect(Object.keys(schema.$defs)).toEqual(['Node', 'a_b']);
    const accepts = (owner) => ajv.validate(schema, { body: { children: [{ children: [{ owner }] }] } });
    expect([accepts('me'), accepts(1)]).toEqual([true, false]);
  });

  test("3.0's keywords become JSON Schema, and properties may have keywords' names", async () => {
    const properties = {
      id: { type: 'integer', readOnly: true },
      nullable: { type: 'number', nullable: true, minimum: '0', exclusiveMinimum: true, example: 2, 'x-unit': 'kg' },
      $ref: { type: 'string', pattern: '(?P<python>.)', required: true, default: { $ref: 'data' } },
      parent: { nullable: true, allOf: [ref('Text')] },
    };
    const schema = await inputOf(
      { allOf: [{ properties }, { required: ['id', 'parent'] }] },
      { Text: { type: 'string' } },
    );
    expect(schema.properties.body.allOf).toEqual([
      {
        properties: {
          nullable: { type: ['number', 'null'], exclusiveMinimum: 0, examples: [2] },
          $ref: { type: 'string', default: { $ref: 'data' } },
          parent: { anyOf: [{ allOf: [{ $ref: '#/$defs/Text' }] }, { type: 'null' }] },
        },
      },
      { required: ['parent'] },
    ]);
  });

  test("a discriminator's values are shown, and choose among branches that overlap", async () => {
    const discriminator = { propertyName: 'kind', mapping: { cat: 'Cat' } };
    const pet = (kind = {}) => ({ type: 'object', properties: { kind } });
    const pets = { Cat: pet(), Dog: pet(), Fish: pet({ enum: ['fish'] }) };
    const schema = await inputOf({ oneOf: Object.keys(pets).map(ref), discriminator }, pets);
    const accepted = ['cat', 'Cat', 'Dog', 'fish', 'Fish'].filter((kind) => ajv.validate(schema, { body: { kind } }));
    expect(accepted).toEqual(['cat', 'Dog', 'fish']);
  });

  test('64-bit numbers keep their digits, from JSON and from YAML', async () => {
    const json = JSON.stringify(documentOf({ '/x': taking({ maximum: 'LONG', enum: ['LONG'] }) })).replaceAll(
      '"LONG"',
      '9223372036854775807',
    );
    for (const file of [json, `# YAML\n${json}`])
      expect((await converted(file)).text).toContain('{"maximum":9223372036854775807,"enum":[9223372036854775807]}');
  });

  test('a tool that reaches thousands of schemas stays small', async () => {
    const link = (_, at) => [
      `S${at}`,
      { type: 'object', description: 'x'.repeat(500), properties: { next: ref(`S${(at + 1) % 5000}`) } },
    ];
    const schema = await inputOf(ref('S0'), Object.fromEntries(Array.from({ length: 5000 }, link)));
    expect(JSON.stringify(schema).length).toBeLessThan(160_000);
    expect(Object.values(schema.$defs).at(-1)).toEqual({ type: 'object' });
  });
});

describe('tools', () => {
  test('names are valid and unique, whatever the order of the document', async () => {
    const get = (operationId) => ({ get: { operationId } });
    const paths = Object.entries({
      '/a': get('repos/get'),
      '/b': get('twin'),
      '/c': get('twin'),
      '/d': get('x y'),
      '/e': get('x_y'),
      '/pets/{petId}': get(undefined),
      '/f': get('créer'),
      '/g': get('作成'),
      [`/${'long'.repeat(30)}`]: get(undefined),
    });
    const namesOf = async (entries) => {
      const { tools } = await converted(documentOf(Object.fromEntries(entries)));
      return Object.fromEntries(Object.values(tools).map(({ name, _meta }) => [_meta['portico/operation'].path, name]));
    };
    const names = await namesOf(paths);
    expect(await namesOf(paths.toReversed())).toEqual(names);
    expect(names).toMatchObject({
      '/a': 'repos_get',
      '/e': 'x_y',
      '/pets/{petId}': 'get_pets_petId',
      '/f': 'creer',
      '/g': 'get_g',
    });
    expect(new Set(Object.values(names).filter((name) => /^\w{1,64}$/.test(name))).size).toBe(paths.length);
  });

  test('annotations follow the method', async () => {
    const { tools } = await converted(documentOf({ '/x': { get: {}, post: {}, put: {}, patch: {}, delete: {} } }));
    expect(Object.values(tools).map(({ annotations }) => annotations)).toEqual([
      { readOnlyHint: true, destructiveHint: false, idempotentHint: true },
      { readOnlyHint: false, idempotentHint: false },
      { readOnlyHint: false, destructiveHint: true, idempotentHint: true },
      { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
      { readOnlyHint: false, destructiveHint: true, idempotentHint: true },
    ]);
  });

  test('parameters that share a name each get an argument', async () => {
    const parameters = [
      { name: 'id', in: 'query' },
      { name: 'id', in: 'path' },
      { name: 'body', in: 'query' },
    ];
    const { request } = await converted(documentOf({ '/x/{id}': { parameters, ...taking({}) } }));
    expect(request('create', { id: 1, query_id: 2, query_body: 3, body: 4 })).toMatchObject({
      path: '/x/1?id=2&body=3',
      body: Buffer.from('4'),
    });
  });

  test('an operation that cannot be a tool is left out with its reason, and the rest are served', async () => {
    const paths = {
      '/file': taking({ $ref: './secrets.yaml#/a' }, 'file'),
      '/remote': taking({ properties: { a: { $ref: 'https://other.example/a.json' } } }, 'remote'),
      '/missing': taking({ items: ref('Missing') }, 'missing'),
      '/inherited': taking(ref('constructor'), 'inherited'),
      '/loop': taking({ items: ref('Loop') }, 'loop'),
      '/../admin': { get: { operationId: 'upward' } },
      '@other.example/': { get: { operationId: 'relative' } },
      '/trace': { trace: { operationId: 'trace' } },
      '/item': { $ref: 'paths.yaml' },
      '/good': { get: { operationId: 'good', responses: { 200: { $ref: 'responses.yaml' } } } },
    };
    const { tools, leftOut } = await converted(documentOf(paths, { components: { schemas: { Loop: ref('Loop') } } }));
    expect(Object.keys(tools)).toEqual(['good']);
    const reasons = {
      file: 'outside',
      remote: 'outside',
      '/item': 'outside',
      missing: 'lacks',
      inherited: 'lacks',
      loop: 'itself',
      upward: 'upward',
      relative: 'start',
      trace: 'TRACE',
    };
    for (const [name, reason] of Object.entries(reasons)) expect(leftOut[name]).toContain(reason);
  });
});

describe('documents', () => {
  test('YAML is read with a byte order mark, CRLF, merges and unquoted versions and dates', async () => {
    const lines = [
      'swagger: 2.0',
      'x-day: &day { in: query, type: string, default: 2024-01-02 }',
      'paths:',
      '  /x:',
      '    get:',
      '      parameters: [{ <<: *day, name: on }]',
    ];
    const { tools } = await converted(`\uFEFF${lines.join('\r\n')}`);
    expect(tools.get_x.inputSchema.properties).toEqual({ on: { type: 'string', default: '2024-01-02' } });
  });

  const aliases = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`);
  test.each([
    ['a web page', '<!doctype html>', 'web page'],
    ['another kind of file', '{"name": "x"}', 'not an OpenAPI document'],
    ['an empty file', '', 'not'],
    ['an unknown version', 'openapi: 4.0.0', 'version 4.0.0'],
    ['a file that was cut short', '{"openapi": "3.1.0",\n"paths": {', 'on line 2'],
    ['YAML that was cut short', 'openapi: 3.0.0\ninfo: {}', 'no "paths"'],
    ['UTF-16', Buffer.from('\uFEFFopenapi: 3.1.0', 'utf16le'), 'UTF-8'],
    ['deep JSON', `{"a":${'['.repeat(1e6)}`, '128 levels'],
    ['deep YAML', `a: ${'['.repeat(1e5)}`, '128 levels'],
    ['an alias that holds itself', 'a: &a [*a]', '128 levels'],
    ['aliases that multiply', ['a0: &a0 1', ...aliases].join('\n'), '3,000,000 values'],
    ['too many values', `{"a":[${'0,'.repeat(3e6)}0]}`, '3,000,000 values'],
  ])('%s is refused with the cause', async (_, file, cause) => {
    await expect(converted(file)).rejects.toThrow(cause);
  });
});
