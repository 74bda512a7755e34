import { isSpecType } from '@modelcontextprotocol/client';
import { PromptSchema, ResourceSchema, ResourceTemplateSchema, ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { Json } from '../../src/json/json.ts';
import { compiles } from '../../src/protocol/json-schema.ts';
import { repairItem } from '../../src/protocol/repair-item.ts';
import { holds } from '../support/properties.js';

// Ajv warns of each format that it does not know.
vi.spyOn(console, 'warn').mockImplementation(() => {});

const read = (value) => Json.read(Buffer.from(JSON.stringify(value)));
function repaired(method, item) {
  const result = repairItem(method, read(item));
  return typeof result === 'string' ? result : result.parse();
}

const common = {
  name: 'a',
  title: 'A',
  description: 'Does a.',
  icons: [{ src: 'https://example.com/a.png', mimeType: 'image/png', sizes: ['48x48'], theme: 'dark' }],
  _meta: { x: null },
  'x-new': null,
};
const resource = {
  ...common,
  mimeType: 'text/plain',
  annotations: { audience: ['user'], priority: 0.5, lastModified: '2026-01-02T03:04:05+01:00' },
};
const schema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  properties: {
    text: { type: 'string', pattern: '^a', minLength: 1, format: 'uri', nullable: true },
    list: { type: 'array', items: { $ref: '#/$defs/kind' }, uniqueItems: true },
    either: { anyOf: [{ type: ['number', 'null'], exclusiveMinimum: 0 }, { not: { const: 1 } }] },
  },
  patternProperties: { '^x': { type: 'integer' } },
  additionalProperties: false,
  required: ['text'],
  $defs: { kind: { enum: ['a'] } },
};
const hints = { title: 'A', readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const KINDS = [
  [
    'tools/list',
    isSpecType.Tool,
    ToolSchema,
    {
      ...common,
      inputSchema: schema,
      outputSchema: schema,
      annotations: hints,
      execution: { taskSupport: 'optional' },
    },
  ],
  [
    'prompts/list',
    isSpecType.Prompt,
    PromptSchema,
    { ...common, arguments: [{ name: 'b', description: 'B', required: true }] },
  ],
  ['resources/list', isSpecType.Resource, ResourceSchema, { ...resource, uri: 'file:///a', size: 3 }],
  [
    'resources/templates/list',
    isSpecType.ResourceTemplate,
    ResourceTemplateSchema,
    { ...resource, uriTemplate: 'file:///{a}' },
  ],
];

const pathsOf = (value) =>
  typeof value === 'object' && value
    ? Object.entries(value).flatMap(([key, child]) => [[key], ...pathsOf(child).map((path) => [key, ...path])])
    : [];
const ODD = [undefined, null, [], {}, '', 'true', '(', '#/none', true, false, 0, 7, -1, [null], ['a'], [{}], { a: 1 }];

function changed(item, changes) {
  const copy = JSON.parse(JSON.stringify(item));
  for (const [path, value] of changes) {
    const parent = path.slice(0, -1).reduce((each, key) => each?.[key], copy);
    if (typeof parent === 'object' && parent) parent[path.at(-1)] = structuredClone(value);
  }
  return copy;
}

describe.each(KINDS)('an item of %s', (method, passesModern, legacySchema, valid) => {
  function expectAccepted(changes) {
    const item = repaired(method, changed(valid, changes));
    if (typeof item === 'string') return;
    expect(passesModern(item), JSON.stringify(changes)).toBe(true);
    expect(repaired(method, item)).toEqual(item);
    // What the bridge for legacy hosts does.
    if (item.outputSchema?.type !== 'object') delete item.outputSchema;
    for (const { properties = {} } of [item.inputSchema ?? {}, item.outputSchema ?? {}]) {
      for (const key in properties) if (typeof properties[key] === 'boolean') properties[key] = {};
    }
    expect(legacySchema.safeParse(item).error, JSON.stringify(changes)).toBeUndefined();
    const isChanged = changes.some(([path]) => path[0] === 'outputSchema');
    if (item.outputSchema && isChanged) new AjvJsonSchemaValidator().getValidator(item.outputSchema);
  }

  test('keeps its bytes when it is valid', () => {
    const json = read(valid);
    expect(repairItem(method, json)).toBe(json);
  });

  test('is withheld or passes both official clients, whichever one value is wrong', () => {
    for (const path of pathsOf(valid)) for (const value of ODD) expectAccepted([[path, value]]);
  });

  test('is withheld or passes both official clients, with any values wrong', () => {
    const change = fc.tuple(fc.constantFrom(...pathsOf(valid)), fc.oneof(fc.constantFrom(...ODD), fc.jsonValue()));
    holds(fc.array(change, { maxLength: 4 }), expectAccepted);
  });
});

test.each([
  [{ inputSchema: { type: 'object', properties: [] } }, { inputSchema: { type: 'object', properties: {} } }],
  [
    { inputSchema: { properties: { a: [] }, required: null } },
    { inputSchema: { type: 'object', properties: { a: {} } } },
  ],
  [{ inputSchema: { type: ['object', 'null'], required: 'a' } }, { inputSchema: { type: 'object', required: ['a'] } }],
  [{ inputSchema: null, title: null, annotations: [], outputSchema: null }, { inputSchema: { type: 'object' } }],
  [{ inputSchema: {}, outputSchema: { type: 'object', $ref: '#/$defs/lost' } }, { inputSchema: { type: 'object' } }],
])('a tool with %j is repaired', (sent, listed) => {
  expect(repaired('tools/list', { name: 'a', ...sent })).toEqual({ name: 'a', ...listed });
});

test.each([
  [{ inputSchema: { type: 'string' } }, 'inputSchema'],
  [{ inputSchema: { type: 'object', properties: { a: 'string' } } }, '"a"'],
  [{ inputSchema: {}, annotations: { readOnlyHint: 'true' } }, 'readOnlyHint'],
])('a tool with %j is withheld, with the reason', (sent, reason) => {
  expect(repaired('tools/list', { name: 'a', ...sent })).toContain(reason);
});

test('a resource with no name is named by its URI', () => {
  expect(repaired('resources/list', { uri: 'file:///a' })).toEqual({ uri: 'file:///a', name: 'file:///a' });
});

test('a repair leaves every other byte alone', () => {
  const item = (properties) =>
    `{"name":"a","inputSchema":{"type":"object","properties":${properties}},"n":9007199254740993}`;
  expect(repairItem('tools/list', Json.read(Buffer.from(item('[]')))).text).toBe(item('{}'));
});

test.each([
  { $defs: { a: { $anchor: 'a' } }, items: { $ref: '#a' } },
  { $defs: { a: { $id: 'https://example.com/a' } }, items: { $ref: 'https://example.com/a' } },
  { $defs: { 'a/b c': {} }, items: { $ref: '#/$defs/a~1b%20c' }, properties: { id: { $ref: '#' } } },
])('an output schema with the references of %j is kept', (each) => {
  expect(compiles(each)).toBe(true);
});
