import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BodyBuffer } from '../../src/runtime/body-buffer.ts';
import { holds } from '../support/properties.js';

test('a body is exactly the chunks that came, whatever was announced beyond them', () => {
  const missing = fc.oneof(fc.constantFrom(0, Number.NaN), fc.nat(5000));
  holds(fc.array(fc.uint8Array({ maxLength: 200 })), missing, (arrays, more) => {
    const sent = Buffer.concat(arrays);
    const body = new BodyBuffer(sent.length + more);
    for (const array of arrays) body.add(Buffer.from(array));
    expect(body.take()).toEqual(sent);
  });
});

test('announcing a large body reserves no memory for it', () => {
  const before = process.memoryUsage().arrayBuffers;
  const body = new BodyBuffer(2 ** 30);
  body.add(Buffer.from('{'));
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(2 ** 20);
  expect(body.take().toString()).toBe('{');
});
