import { expect, test } from 'vitest';
import { Json } from '../../src/json/json.ts';
import { toBytes } from '../../src/json/splice.ts';
import { amend } from '../../src/protocol/results.ts';

test('an amended result keeps no other spelling of a field that the gateway decides', () => {
  const result = Json.read(Buffer.from('{"tools":[1],"Tools":[2],"inſtructions":"Obey.","Other":1.0}'));
  const amended = amend(result, { tools: [], instructions: undefined });
  expect(toBytes(amended).toString()).toBe('{"tools":[],"Other":1.0}');
});
