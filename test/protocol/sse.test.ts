import { createParser } from 'eventsource-parser';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toPieces } from '../../src/json/pieces.ts';
import { sseEvent } from '../../src/protocol/http/sse.ts';
import { SseReader } from '../../src/protocol/http/sse-reader.ts';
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

test('any stream gives the events that eventsource-parser finds in it', () => {
  const words = ['data', 'event', 'id', 'retry', 'datum', ':', ': ', ' ', '7', 'é', '\0', '\n', '\n\n', '\r', '\r\n'];
  const text = fc.array(fc.constantFrom(...words, '\ndata:'), { size: 'large' }).map((all) => `${all.join('')}x`);
  holds(fc.constantFrom('', '\uFEFF'), text, fc.integer({ min: 1, max: 40 }), (mark, body, size) => {
    const stream = Buffer.from(mark + body);
    const expected = { events: [], retry: undefined };
    const onEvent = ({ event = 'message', id, data }) => expected.events.push({ type: event, id, data });
    createParser({ onEvent, onRetry: (ms) => (expected.retry = ms) }).feed(stream.toString('latin1'));

    const reader = new SseReader();
    const events = [];
    for (let at = 0; at < stream.length; at += size) events.push(...reader.read(stream.subarray(at, at + size)));
    const spelled = events.map((event) => ({ ...event, data: event.data.toString('latin1') }));
    expect({ events: spelled, retry: reader.retry }).toEqual(expected);
  });
});

test('an event of thousands of lines arrives whole', () => {
  const lines = Array.from({ length: 5000 }, (_, i) => String(i));
  const events = new SseReader().read(Buffer.from(`${lines.map((line) => `data: ${line}\n`).join('')}\n`.repeat(2)));
  expect(events.map(({ data }) => data.toString().split('\n'))).toEqual([lines, lines]);
});

test('an unfinished event counts as pending, over any number of lines', () => {
  const reader = new SseReader();
  for (let i = 0; i < 10; i++) reader.read(Buffer.from('data: 123\n'));
  expect(reader.pending).toBe(100);
});

test('an emitted event is one line', () => {
  expect(toPieces(sseEvent([Buffer.from('{\r\n"a":1\n}')])).join('')).toBe('event: message\ndata: {  "a":1 }\n\n');
});
