import { describe, expect, test } from 'vitest';
import { toInputRequest } from '../../../src/ingress/legacy/translate/input-requests.ts';
import { Json } from '../../../src/json/json.ts';

const json = (value) => Json.read(Buffer.from(JSON.stringify(value)));

function shown(requestedSchema, version = '2025-06-18') {
  const request = json({ method: 'elicitation/create', params: { message: 'Who?', requestedSchema } });
  return JSON.parse(toInputRequest(request, version, json({ elicitation: {} })).params).requestedSchema;
}

describe('a form that was generated from a class', () => {
  const name = { type: 'string', title: 'Name', maxLength: 9 };
  const $defs = { Size: { title: 'Size', type: 'string', enum: ['s', 'm'] }, Box: { type: 'object' } };
  const form = { type: 'object', properties: { name }, required: ['name'] };
  const generated = { ...form, title: 'Person', description: 'A person.', additionalProperties: false, $defs };

  test('reaches a 2025-06-18 host with only the keywords that forms have', () => {
    expect(shown(generated)).toEqual(form);
  });

  test('reaches a later host as it is', () => {
    expect(shown(generated, '2025-11-25')).toEqual(generated);
  });

  test.each([
    [{ type: 'string', pattern: '^a', format: 'uuid', examples: ['a'] }, { type: 'string' }],
    [
      { type: 'string', format: 'email' },
      { type: 'string', format: 'email' },
    ],
    [
      { type: 'integer', exclusiveMinimum: 0, maximum: 5, default: 1 },
      { type: 'integer', maximum: 5, default: 1 },
    ],
    [
      { anyOf: [{ type: 'number' }, { type: 'null' }], default: null, title: 'Age' },
      { type: 'number', title: 'Age' },
    ],
    [{ type: ['boolean', 'null'] }, { type: 'boolean' }],
    [
      { type: 'string', const: 'yes' },
      { type: 'string', enum: ['yes'] },
    ],
    [
      { $ref: '#/$defs/Size', default: 's' },
      { ...$defs.Size, default: 's' },
    ],
    [{ anyOf: [{ $ref: '#/$defs/Size' }, { type: 'null' }] }, $defs.Size],
  ])('has its field %j spelled %j', (field, expected) => {
    expect(shown({ type: 'object', properties: { field }, $defs })).toEqual({
      type: 'object',
      properties: { field: expected },
    });
  });

  test('keeps a field that no form can hold, with its definition', () => {
    const nested = { type: 'object', properties: { box: { $ref: '#/$defs/Box' } }, $defs };
    expect(shown(nested)).toEqual(nested);
  });
});
