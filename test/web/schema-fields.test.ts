import { expect, test } from 'vitest';
import { z } from 'zod';
import { argumentsOf, fieldsOf } from '../../web/portal/try/schema-fields.ts';

const kindsOf = (schema) => Object.fromEntries(fieldsOf(schema).map(({ name, kind }) => [name, kind]));

test("each of a Zod schema's properties gets the plainest control that can hold it", () => {
  const shape = z.object({
    text: z.string().nullable(),
    count: z.int().optional(),
    flag: z.boolean(),
    level: z.enum(['low', 'high']),
    either: z.union([z.string(), z.number()]),
    nested: z.object({ a: z.string() }),
  });
  expect(kindsOf(z.toJSONSchema(shape))).toEqual({
    text: 'text',
    count: 'number',
    flag: 'choice',
    level: 'choice',
    either: 'json',
    nested: 'json',
  });
});

test('a property that is circular, dangling or malformed is typed as JSON', () => {
  const properties = { loop: { $ref: '#/properties/loop' }, lost: { $ref: '#/no/where' }, any: true, odd: { enum: 3 } };
  expect(Object.values(kindsOf({ properties, required: 'loop' }))).toEqual(['json', 'json', 'json', 'json']);
});

test('a schema that a form cannot cover has no form', () => {
  expect(fieldsOf({ type: 'object', oneOf: [{ required: ['a'] }, { required: ['b'] }] })).toBeUndefined();
  expect(fieldsOf({ type: 'object', additionalProperties: { type: 'string' } })).toBeUndefined();
});

test('text is sent as typed, an empty field is left out, and a field cannot add another argument', () => {
  const fields = fieldsOf({ properties: { a: { type: 'string' }, b: { type: 'number' }, c: {} } });
  expect(JSON.parse(argumentsOf(fields, new Map(Object.entries({ a: ' "x"\n', b: ' ' }))))).toEqual({ a: ' "x"\n' });
  expect(() => argumentsOf(fields, new Map([['c', '1, "b": 2']]))).toThrow('“c” must be JSON');
});
