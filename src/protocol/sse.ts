import { createParser, type EventSourceParser } from 'eventsource-parser';
import type { Part } from './pieces.ts';

export interface SseEvent {
  /** `message` unless the event names another type. */
  readonly type: string;
  readonly id: string | undefined;
  readonly data: Buffer;
}

const OPEN = Buffer.from('event: message\ndata: ');
const CLOSE = Buffer.from('\n\n');

export const HEARTBEAT = Buffer.from(':\n\n');

/** Splits a stream into events. Latin-1 maps bytes to characters one to one, so the data comes out as it went in. */
export class SseReader {
  /** Bytes read since the last blank line. */
  pending = 0;
  /** The reconnection delay that the server asked for, in milliseconds. */
  retry: number | undefined;
  private readonly parser: EventSourceParser;
  private events: SseEvent[] = [];
  private last = '\n';
  private afterCr = false;

  constructor() {
    this.parser = createParser({
      onEvent: ({ event, id, data }) => {
        this.events.push({ type: event ?? 'message', id, data: Buffer.from(data, 'latin1') });
      },
      onRetry: (ms) => {
        this.retry = ms;
      },
    });
  }

  read(chunk: Buffer): SseEvent[] {
    const text = this.normalise(chunk.toString('latin1'));
    this.parser.feed(text);
    const boundary = (this.last + text).lastIndexOf('\n\n');
    this.pending = boundary < 0 ? this.pending + text.length : text.length - boundary - 1;
    this.last = text.at(-1) ?? this.last;
    const { events } = this;
    this.events = [];
    return events;
  }

  /** The parser holds back a line that ends in CR until it sees the next byte, which may never come. */
  private normalise(text: string): string {
    const rest = this.afterCr && text.startsWith('\n') ? text.slice(1) : text;
    if (text !== '') this.afterCr = text.endsWith('\r');
    return rest.includes('\r') ? rest.replace(/\r\n?/g, '\n') : rest;
  }
}

/** The parts of an event that carries a message. */
export function sseEvent(message: readonly Buffer[], id?: string): Part[] {
  return [id === undefined ? OPEN : `id: ${id}\n${OPEN}`, ...message.map(oneLine), CLOSE];
}

/** In JSON a raw CR or LF is only spacing. In SSE and on stdio it would start a second message. */
export function oneLine(json: Buffer): Buffer {
  if (!json.includes(0x0a) && !json.includes(0x0d)) return json;
  const line = Buffer.from(json);
  for (let i = 0; i < line.length; i++) if (line[i] === 0x0a || line[i] === 0x0d) line[i] = 0x20;
  return line;
}
