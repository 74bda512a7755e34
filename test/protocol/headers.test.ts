import { describe, expect, test } from 'vitest';
import { Json } from '../../src/json/json.ts';
import { accepts, decodeHeaderValue, encodeHeaderValue } from '../../src/protocol/http/headers.ts';
import { checkParamHeaders, deriveParamHeaders, mirrorsOf } from '../../src/protocol/http/param-headers.ts';
import { anyText, holds } from '../support/properties.js';

const json = (value) => Json.read(Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)));
const mirrored = (type, name = 'A') => ({ type, 'x-mcp-header': name });

test('any text survives a header, in characters that a header may hold', () => {
  holds(anyText, (text) => {
    for (const value of [text, `=?base64?${text}?=`]) {
      const encoded = encodeHeaderValue(value);
      expect(encoded).toMatch(/^[\x20-\x7e]*$/);
      expect(encoded.trim()).toBe(encoded);
      expect(decodeHeaderValue('Mcp-Name', encoded)).toBe(value);
    }
  });
});

test.each(['=?base64?SGVsbG8?=', '=?base64?SGV!bG8=?=', '=?base64?/w==?=', 'é'])('%s is a mismatch', (value) => {
  expect(() => decodeHeaderValue('Mcp-Name', value)).toThrow(/Header mismatch/);
});

test.each([
  [undefined, true],
  ['*/*', true],
  ['Text/*;q=0.1', true],
  ['application/json', false],
  ['*/*, text/event-stream;q=0', false],
])('Accept: %s takes streams: %s', (header, expected) => {
  expect(accepts(header, 'text/event-stream')).toBe(expected);
});

describe('mirrored arguments', () => {
  test.each([
    [{ a: mirrored('number') }, /not a string, integer or boolean/],
    [{ a: mirrored('string', 'a b') }, /valid header name/],
    [{ a: mirrored('string'), b: mirrored('string', 'a') }, /used twice/],
    [{ a: { items: mirrored('string') } }, /"properties" alone/],
    [{ a: { anyOf: [{ properties: { b: mirrored('string') } }] } }, /"properties" alone/],
  ])('%j is invalid', (properties, reason) => {
    expect(mirrorsOf(json({ properties }))).toMatch(reason);
  });

  test('a property or a default that merely has the name is no annotation', () => {
    expect(mirrorsOf(json({ properties: { 'x-mcp-header': { default: mirrored('number') } } }))).toEqual([]);
  });

  test('are derived and checked along their path, and integers by value', () => {
    const mirrors = mirrorsOf(json({ properties: { a: { properties: { n: mirrored('integer', 'N') } } } }));
    const args = json('{"a":{"n":42.0}}');
    expect(deriveParamHeaders(mirrors, args)).toEqual({ 'mcp-param-n': '42' });
    expect(() => checkParamHeaders(mirrors, args, { 'mcp-param-n': '42.00' })).not.toThrow();
    expect(() => checkParamHeaders(mirrors, args, { 'mcp-param-n': '0x2a' })).toThrow(/does not match/);
    expect(() => checkParamHeaders(mirrors, args, {})).toThrow(/is missing/);
    expect(() => checkParamHeaders(mirrors, json('{"a":{"n":null}}'), { 'mcp-param-n': '1' })).toThrow(/not match/);
  });
});
