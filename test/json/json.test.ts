import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Json } from '../../src/json/json.ts';
import { Splice, toBytes } from '../../src/json/splice.ts';
import { Message } from '../../src/protocol/message.ts';
import { holds, trickyText } from '../support/properties.js';

const value = fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), fc.dictionary(trickyText, fc.array(trickyText)));
const spacing = fc.constantFrom('', ' ', '\t', '\r\n');
const spelled = (arbitrary) => fc.tuple(arbitrary, spacing).map(([each, space]) => JSON.stringify(each, null, space));
const read = (text) => Json.read(Buffer.from(text));
const readStrictly = (text, depth) => Json.readStrictly(Buffer.from(text), depth);

function rebuild(json) {
  if (json.isObject) return Object.fromEntries(json.members.map((member) => [member.key, rebuild(member)]));
  return json.kind === 'array' ? json.items.map(rebuild) : (json.string ?? json.number ?? json.parse());
}

function failure(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
}

describe('the scanner', () => {
  test('finds every value where JSON.parse does', () => {
    holds(spelled(value), (text) => {
      expect(rebuild(read(text))).toEqual(JSON.parse(text));
      expect(rebuild(readStrictly(text))).toEqual(JSON.parse(text));
    });
  });

  test('accepts damaged text exactly when JSON.parse does, duplicate keys aside', () => {
    const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...'"\\{}[],:0-+.eEu tn\n\0\f'));
    holds(spelled(value), fc.array(damage, { minLength: 1, maxLength: 3 }), (whole, cuts) => {
      const characters = [...whole];
      for (const [at, length, insert] of cuts) characters.splice(at % (characters.length + 1), length, insert);
      const text = characters.join('');
      const refusal = failure(() => readStrictly(text));
      if (refusal) expect(refusal.kind).toMatch(/^(unreadable|invalid_request)$/);
      if (!refusal?.message.includes('twice')) expect(!refusal).toBe(!failure(() => JSON.parse(text)));
    });
  });

  test.each([
    '{"a":1,"a":2}',
    '{"a":1,"\\u0061":2}',
    '[[{"x":[{"y":{"a":1,"b":2,"a":3}}]}]]',
    `{${Array.from({ length: 40 }, (_, i) => `"k${i}":0,`).join('')}"k3":1}`,
  ])('refuses the duplicate key in %s', (text) => {
    expect(() => readStrictly(text)).toThrow(/appears twice/);
  });

  test('finds the end of a long string, wherever its escapes fall', () => {
    const run = fc.oneof(
      fc.constantFrom('"', '\\', '\n', 'é', '#', ']', '\\"'),
      fc.nat(1200).map((length) => 'a'.repeat(length)),
    );
    holds(fc.array(run, { maxLength: 30 }), (runs) => {
      const text = runs.join('');
      for (const each of [read, readStrictly])
        expect(rebuild(each(JSON.stringify([text, text])))).toEqual([text, text]);
    });
  });

  test('refuses a key exactly when its own object has it already', () => {
    const key = fc.constantFrom('"a"', '"\\u0061"', '"b"', '"é"', '"\\u00e9"', `"${'k'.repeat(200)}"`, '""');
    const { tree } = fc.letrec((tie) => ({
      tree: fc.array(fc.tuple(key, fc.option(tie('tree'), { freq: 2, maxDepth: 4 })), { maxLength: 3 }),
    }));
    const spell = (members) => `{${members.map(([name, inner]) => `${name}:${inner ? `[${spell(inner)}]` : 0}`)}}`;
    const repeats = (members) =>
      new Set(members.map(([name]) => JSON.parse(name))).size < members.length ||
      members.some(([, inner]) => inner && repeats(inner));
    holds(tree, (members) => {
      expect(/twice/.test(failure(() => readStrictly(spell(members)))?.message)).toBe(repeats(members));
    });
  });

  test('takes an object of 100,000 keys, and names the limit past it', () => {
    const keyed = (count) => `{${Array.from({ length: count }, (_, i) => `"${i}":0`)}}`;
    expect(readStrictly(`{"a":${keyed(100_000)}}`).get('a').members).toHaveLength(100_000);
    expect(() => readStrictly(keyed(100_001))).toThrow(/100000 members/);
    expect(() => read(keyed(100_001)).members).toThrow(/100000 members/);
  });

  test('tells keys of lone surrogates apart without comparing each pair', () => {
    const surrogate = (n) => String.fromCharCode(0xd800 + (n % 1024));
    const members = Array.from({ length: 6000 }, (_, i) => `${JSON.stringify(surrogate(i) + surrogate(i >> 10))}:0`);
    const startedAt = performance.now();
    readStrictly(`{${members}}`);
    expect(performance.now() - startedAt).toBeLessThan(1000);
    expect(() => readStrictly(`{${members},"\\uD800\\uD800":1}`)).toThrow(/appears twice/);
  });

  test('refuses invalid UTF-8', () => {
    expect(() => Json.readStrictly(Buffer.from([0x22, 0xc3, 0x22]))).toThrow(/UTF-8/);
  });

  test('reads nesting up to the limit, and names the limit past it', () => {
    const nested = (levels) => `${'[{"a":'.repeat(levels / 2)}0${'}]'.repeat(levels / 2)}`;
    expect(readStrictly(nested(256), 256).kind).toBe('array');
    expect(() => readStrictly(`[${nested(256)}]`, 256)).toThrow(/256 levels/);
    expect(read(nested(1024)).kind).toBe('array');
    expect(() => read('['.repeat(1e6))).toThrow(/1024 levels/);
  });
});

describe('the splicer', () => {
  test('sets and removes members as an object would', () => {
    const key = fc.constantFrom('a', 'b', 'c', 'd', '"', 'é');
    const changes = fc.dictionary(key, fc.option(value, { nil: undefined }));
    holds(spelled(fc.dictionary(key, value)), changes, (text, wanted) => {
      const json = read(text);
      const splice = new Splice(json);
      for (const [name, next] of Object.entries(wanted)) {
        if (next === undefined) splice.remove(json, name);
        else splice.set(json, name, next);
      }
      const expected = JSON.parse(JSON.stringify({ ...JSON.parse(text), ...wanted }));
      expect(JSON.parse(JSON.stringify(JSON.parse(splice.toBytes().toString())))).toEqual(expected);
    });
  });

  test('leaves every other byte alone', () => {
    const json = read('{ "n": 9007199254740993, "f":1.0, "params": { "name" : "a", "e":"\\u00e9" } }');
    const splice = new Splice(json)
      .merge(json, ['params'], { name: 'b' })
      .merge(json, ['x', 'y'], { z: json.get('n') });
    expect(splice.toBytes().toString()).toBe(
      '{ "n": 9007199254740993, "f":1.0, "params": { "name" : "b", "e":"\\u00e9" },"x":{"y":{"z":9007199254740993}}}',
    );
  });

  test('removes every copy of a key that a server sent twice', () => {
    const json = read('{"a":1,"b":2,"a":3}');
    expect(new Splice(json).remove(json, 'a').toBytes().toString()).toBe('{"b":2}');
  });

  test('writes plain values as JSON.stringify does', () => {
    holds(value, (each) => {
      expect(toBytes(each).toString()).toBe(JSON.stringify(each));
    });
  });
});

describe('an edited message', () => {
  test('reads as its bytes would, around the large values that it does not scan again', () => {
    const key = fc.constantFrom('a', 'b', 'c', 'é');
    const large = fc.constantFrom(5000, 20_000).chain((size) => {
      const text = 'é"'.repeat(size / 4);
      return fc.constantFrom(text, [text, 1], { a: text, b: [text] });
    });
    const members = (nil) => fc.dictionary(key, fc.option(fc.oneof(large, fc.nat()), { nil }));
    holds(spelled(members(null)), members(undefined), (text, changes) => {
      const message = new Message(Buffer.from(`{"jsonrpc":"2.0","id":1,"result":${text}}`)).withId('é');
      const { result } = message;
      const edited = message.edit((splice) => {
        for (const [name, next] of Object.entries(changes)) {
          if (next === undefined) splice.remove(result, name);
          else splice.set(result, name, next);
        }
      });
      const sent = JSON.parse(Buffer.concat(edited.pieces));
      expect(sent).toEqual({ jsonrpc: '2.0', id: 'é', result: { ...JSON.parse(text), ...changes } });
      expect(rebuild(edited.json)).toEqual(sent);
    });
  });
});
