import type { ByteReservation } from '../../../runtime/byte-budget.ts';

const NEWLINE = 0x0a;
/** How much of each end of a dropped line is kept. */
const END_BYTES = 128;

export interface LineSink {
  line(bytes: Buffer): void;
  /** A line did not fit the limit or, if `overBudget`, the byte budget. */
  dropped(ends: string, overBudget: boolean): void;
}

/** Splits a stream into lines. One that does not fit is skipped, and the next is read as usual. */
export class Lines {
  private readonly chunks: Buffer[] = [];
  private length = 0;
  private skipping: { head: string; tail: string; overBudget: boolean } | undefined;

  constructor(
    private readonly limit: number,
    private readonly reservation: ByteReservation,
    private readonly sink: LineSink,
  ) {}

  read(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      const last = chunk.subarray(start, end);
      if (this.length === 0 && !this.skipping && last.length <= this.limit) this.sink.line(last);
      else this.finish(last);
    }
    if (start < chunk.length) this.add(chunk.subarray(start));
  }

  /** The stream has ended, perhaps in the middle of a line. */
  end(): void {
    if (this.length > 0 || this.skipping) this.finish(Buffer.alloc(0));
  }

  private finish(last: Buffer): void {
    this.add(last);
    const { skipping } = this;
    this.skipping = undefined;
    if (skipping) this.sink.dropped(`${skipping.head}…${skipping.tail}`, skipping.overBudget);
    else this.sink.line(Buffer.concat(this.release()));
  }

  private add(part: Buffer): void {
    const tooLong = this.length + part.length > this.limit;
    if (this.skipping) {
      this.skipping.tail = tailOf(this.skipping.tail, part);
    } else if (!tooLong && this.fits(part)) {
      this.chunks.push(part);
      this.length += part.length;
    } else {
      const parts = [...this.release(), part];
      const head = Buffer.concat(parts, END_BYTES).toString('latin1');
      this.skipping = { head, tail: parts.reduce(tailOf, ''), overBudget: !tooLong };
    }
  }

  private fits(part: Buffer): boolean {
    try {
      this.reservation.chargeReply(part.length, this.length + part.length);
      return true;
    } catch {
      return false;
    }
  }

  private release(): Buffer[] {
    this.reservation.refund(this.length);
    this.length = 0;
    return this.chunks.splice(0);
  }
}

function tailOf(before: string, part: Buffer): string {
  return (before + part.subarray(-END_BYTES).toString('latin1')).slice(-END_BYTES);
}

/** The two ends of a line, as a dropped one reports them. */
export function endsOf(line: Buffer): string {
  return `${line.toString('latin1', 0, END_BYTES)}…${tailOf('', line)}`;
}
