import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { filterOf } from '../../src/catalog/shaping/fields.ts';
import { shapeInputSchema } from '../../src/catalog/shaping/input-schema.ts';
import { shapeOutputSchema } from '../../src/catalog/shaping/output-schema.ts';
import { parseConfig } from '../../src/config/load.ts';
import { shapeResult } from '../../src/gateway/shaping/result.ts';
import { Json } from '../../src/json/json.ts';
import { Message } from '../../src/protocol/message.ts';

const json = (value) => Json.read(Buffer.from(JSON.stringify(value)));
const closed = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const string = { type: 'string' };
const user = closed({ id: string, mail: string });
const USER = { id: 'u', mail: 'm' };

describe('a filtered result meets its filtered schema, which still refuses a wrong type', () => {
  const ref = (name) => ({ $ref: `#/$defs/${name}` });
  const both = { a: USER, b: USER };
  const node = closed({ id: string, mail: string, kids: { type: 'array', items: { $ref: '#' } } });
  const kind = (name) => closed({ kind: { const: name }, id: string });
  test.each([
    [
      'a shared definition',
      { ...closed({ a: ref('U'), b: ref('U') }), $defs: { U: user } },
      both,
      { drop: ['a.mail'] },
    ],
    [
      'a reference to a changed property',
      closed({ a: user, b: { $ref: '#/properties/a' } }),
      both,
      { drop: ['a.mail'] },
    ],
    ['a reference to a removed property', closed({ a: user, b: { $ref: '#/properties/a' } }), both, { keep: ['b'] }],
    ['a schema that refers to itself', node, { ...USER, kids: [{ ...USER, kids: [] }] }, { drop: ['mail'] }],
    ['a reference at the root', { type: 'object', ...ref('U'), $defs: { U: user } }, USER, { keep: ['id'] }],
    [
      'a union that loses its tag',
      closed({ a: { oneOf: [kind('x'), kind('y')] } }),
      { a: { kind: 'x', id: 'u' } },
      { keep: ['a.id'] },
    ],
    [
      'a nullable list of lists',
      closed({
        a: { anyOf: [{ type: 'null' }, { type: 'array', uniqueItems: true, items: { type: 'array', items: user } }] },
      }),
      { a: [[USER], [{ ...USER, mail: 'n' }]] },
      { keep: ['a.id'] },
    ],
    [
      'a map',
      { type: 'object', properties: { id: string }, additionalProperties: user },
      { id: 'u', a: USER },
      { drop: ['a.mail'] },
    ],
  ])('with %s', (_, schema, value, result) => {
    const response = Message.result(1, { structuredContent: value });
    const shaped = shapeResult({ tools: { t: { result } } }, 't', response, response.result).result.get(
      'structuredContent',
    );
    const validate = new Ajv2020({ strict: false }).compile(
      JSON.parse(shapeOutputSchema(json(schema), filterOf(result)).schema),
    );
    expect(shaped.parse()).not.toEqual(value);
    expect(validate(shaped.parse()), JSON.stringify(validate.errors)).toBe(true);
    expect(validate(JSON.parse(shaped.text.replaceAll('"u"', '1')))).toBe(false);
  });
});

test('a path that the output schema lacks is reported', () => {
  expect(shapeOutputSchema(json(closed({ a: user })), filterOf({ drop: ['a.email', 'b'] })).unknown).toEqual([
    'a.email',
    'b',
  ]);
});

test('a fixed argument leaves no trace in a composed schema, whose large numbers stay exact', () => {
  const schema =
    '{"type":"object","allOf":[{"$ref":"#/$defs/Base"}],"$defs":{"Org":{"enum":["a"]},"Base":{"properties":{"org":{"$ref":"#/$defs/Org"},"n":{"maximum":9223372036854775807}},"required":["org"]}}}';
  expect(String(shapeInputSchema(Json.read(Buffer.from(schema)), [['org', { value: 'a' }]], true))).toBe(
    '{"type":"object","allOf":[{"properties":{"n":{"maximum":9223372036854775807}},"required":[]}]}',
  );
});

describe('the config', () => {
  const parse = (entry, rest = '') =>
    parseConfig(`mcpServers:\n  crm: { url: "https://crm.example/mcp", ${entry} }\n${rest}`, 'portico.yaml', {
      env: {},
    });
  const renamed = 'tools: { wipe: { name: tidy } }';

  test.each([
    [renamed, 'rules: [{ tool: tidy, action: deny }]', 'Write "wipe"'],
    [renamed, `rules: [{ server: crm, when: "name == 'tidy'", action: deny }]`, 'Write "wipe"'],
    [renamed, 'guards: [{ tool: [tidy], mask: [emails] }]', 'Write "wipe"'],
    [`${renamed}, exclude: [tidy]`, '', 'Write "wipe"'],
    ['tools: { a: { name: b }, b: { description: x } }', '', 'Rename one of them'],
    ['tools: { a: { arguments: { x: { value: 1, default: 2 } } } }', '', 'only one of'],
    ['tools: { a: { arguments: { x: { from: args.y } } } }', '', 'only claims and client'],
    ['tools: { a: { arguments: { x: { value: 9007199254740993 } } } }', '', 'too large'],
    ['tools: { a: { result: { drop: ["items[].id"] } } }', '', 'goes through arrays'],
  ])('refuses %s %s', (entry, rest, message) => {
    expect(() => parse(entry, rest)).toThrow(message);
  });

  test('lets two tools swap names, and points out a glob that covers only the new name', () => {
    expect(parse('tools: { a: { name: b }, b: { name: a } }', 'rules: [{ tool: a, action: allow }]').notes).toEqual([]);
    expect(parse(renamed, 'rules: [{ tool: "ti*", action: allow }]').notes).toEqual([
      expect.stringContaining('"wipe"'),
    ]);
  });
});
