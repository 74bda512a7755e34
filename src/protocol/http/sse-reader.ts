import { Json } from '../../json/json.ts';
import { join } from '../../json/pieces.ts';

export interface SseEvent {
  /** `message` unless the event names another type. */
  readonly type: string;
  readonly id: string | undefined;
  readonly data: Buffer;
}

const LF = 0x0a;
const CR = 0x0d;
const COLON = 0x3a;
const SPACE = 0x20;
const NEWLINE = Buffer.from('\n');
const DATA = 'data:';
const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const MAX_FIELD_LENGTH = BYTE_ORDER_MARK.length + 'retry'.length;
/** A view of a short line takes many times its bytes, so this many are joined. */
const MAX_LOOSE = 1024;

/**
 * Splits a stream into events (HTML, "Parsing an event stream"). It works on bytes, since a large result that went
 * through a string would be copied three more times.
 */
export class SseReader {
  /** Bytes read since the last blank line. */
  pending = 0;
  /** The reconnection delay that the server asked for, in milliseconds. */
  retry: number | undefined;
  private readonly unfinished: Buffer[] = [];
  private atStart = true;
  private afterCr = false;
  private type = '';
  private id: string | undefined;
  private data: Buffer[] = [];
  private joined = 0;

  read(chunk: Buffer): SseEvent[] {
    if (chunk.length === 0) return [];
    const events: SseEvent[] = [];
    const next = (byte: number, from: number) => {
      const at = chunk.indexOf(byte, from);
      return at < 0 ? chunk.length : at;
    };
    let start = this.afterCr && chunk[0] === LF ? 1 : 0;
    for (let lf = -1, cr = -1; start < chunk.length; ) {
      if (lf < start) lf = next(LF, start);
      if (cr < start) cr = next(CR, start);
      const end = Math.min(lf, cr);
      if (end > start) this.unfinished.push(chunk.subarray(start, end));
      this.pending += end - start;
      if (end === chunk.length) break;
      if (this.unfinished.length > 0) this.readLine(join(this.unfinished.splice(0)));
      else this.dispatch(events);
      this.atStart = false;
      start = end + (end === cr && chunk[end + 1] === LF ? 2 : 1);
    }
    this.afterCr = chunk[chunk.length - 1] === CR;
    return events;
  }

  /** Ends the current event if its data is a whole JSON object. Some servers never send the blank line after one. */
  flush(): SseEvent[] {
    const line = join(this.unfinished);
    const rest = line.toString('latin1', 0, DATA.length) === DATA ? [line.subarray(DATA.length)] : [];
    try {
      return Json.read(join([...this.data, ...rest])).isObject ? this.read(Buffer.from('\n\n')) : [];
    } catch {
      return [];
    }
  }

  private readLine(line: Buffer): void {
    let colon = 0;
    while (colon < line.length && colon <= MAX_FIELD_LENGTH && line[colon] !== COLON) colon++;
    const name = line.toString('latin1', 0, colon);
    const field = this.atStart && name.startsWith(BYTE_ORDER_MARK) ? name.slice(BYTE_ORDER_MARK.length) : name;
    const value = line.subarray(line[colon + 1] === SPACE ? colon + 2 : colon + 1);
    this.pending++;
    if (field === 'data') this.addData(value);
    else if (field === 'event') this.type = value.toString('latin1');
    else if (field === 'id' && !value.includes(0)) this.id = value.toString('latin1');
    else if (field === 'retry' && /^\d+$/.test(value.toString('latin1'))) this.retry = Number(value.toString());
  }

  private addData(line: Buffer): void {
    const { data } = this;
    if (data.length > 0) data.push(NEWLINE);
    if (data.push(line) - this.joined < MAX_LOOSE) return;
    data.push(join(data.splice(this.joined)));
    this.joined = data.length;
  }

  private dispatch(events: SseEvent[]): void {
    if (this.data.length > 0) events.push({ type: this.type || 'message', id: this.id, data: join(this.data) });
    this.type = '';
    this.id = undefined;
    this.data = [];
    this.joined = 0;
    this.pending = 0;
  }
}
