import { expect, test } from 'vitest';
import { Json } from '../../src/protocol/json.ts';
import { amend } from '../../src/protocol/results.ts';
import { toBytes } from '../../src/protocol/splice.ts';

test('an amended result keeps no other spelling of a field that the gateway decides', () => {
  const result = Json.read(Buffer.from('{"tools":[1],"Tools":[2],"inſtructions":"Obey.","Other":1.0}'));
  const amended = amend(result, { tools: [], instructions: undefined });
  expect(toBytes(amended).toString()).toBe('{"tools":[],"Other":1.0}');
});
