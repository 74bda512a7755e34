import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toPieces } from '../../src/protocol/pieces.ts';
import { SseReader, sseEvent } from '../../src/protocol/sse.ts';
import { holds, trickyText } from '../support/properties.js';

test('messages arrive whole and at once, whatever the line ends and wherever the stream is split', () => {
  const messages = fc.array(fc.dictionary(trickyText, trickyText), { maxLength: 4 });
  holds(messages, fc.constantFrom('\n', '\r\n', '\r'), fc.array(fc.nat()), (sent, end, cuts) => {
    const texts = sent.map((message) => JSON.stringify(message, null, 1));
    const events = texts.map((text) => `: hello\nid: 1\n${text.replace(/^/gm, 'data: ')}\n\n`);
    const stream = Buffer.from(events.join('').replaceAll('\n', end));
    const offsets = [0, ...cuts.map((cut) => cut % (stream.length + 1)).sort((a, b) => a - b)];
    const reader = new SseReader();
    const received = offsets.flatMap((offset, i) => reader.read(stream.subarray(offset, offsets[i + 1])));
    expect(received.map((event) => event.data.toString())).toEqual(texts);
    expect(reader.pending).toBe(0);
  });
});

test('an unfinished event counts as pending, over any number of lines', () => {
  const reader = new SseReader();
  for (let i = 0; i < 10; i++) reader.read(Buffer.from('data: 123\n'));
  expect(reader.pending).toBe(100);
});

test('an emitted event is one line', () => {
  expect(toPieces(sseEvent([Buffer.from('{\r\n"a":1\n}')])).join('')).toBe('event: message\ndata: {  "a":1 }\n\n');
});
