import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteBudget } from '../../../src/runtime/byte-budget.ts';
import { Lines } from '../../../src/upstream/transports/stdio/lines.ts';

function read(text, size, { limit = 1000, budget = new ByteBudget(10_000, 1) } = {}) {
  const seen = [];
  const sink = { line: (bytes) => seen.push(`${bytes}`), dropped: (ends, crowded) => seen.push({ ends, crowded }) };
  const lines = new Lines(limit, budget.reservation(''), sink);
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) lines.read(bytes.subarray(at, at + size));
  expect(budget.used).toBe(0);
  return seen;
}

test('lines come out whole wherever the stream is cut', () => {
  const line = fc.string({ unit: 'grapheme', maxLength: 20 });
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 50 }), (lines, size) => {
      expect(read(lines.map((each) => `${each}\n`).join(''), size)).toEqual(lines);
    }),
  );
});

test.each([7, 5000])('a line over the limit is reported by its ends, and the next is read (chunks of %i)', (size) => {
  const dropped = { ends: expect.stringMatching(/^headx{124}…x{124}tail$/), crowded: false };
  expect(read(`head${'x'.repeat(2000)}tail\nnext\n`, size)).toEqual([dropped, 'next']);
});

test('a line that the byte budget has no room for is dropped too', () => {
  const budget = new ByteBudget(100, 1);
  expect(read(`${'x'.repeat(500)}\nnext\n`, 30, { budget })).toMatchObject([{ crowded: true }, 'next']);
});
