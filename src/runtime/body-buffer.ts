import { join } from '../json/pieces.ts';

/** The whole buffer is allocated once this fraction of it has come, so that a false `Content-Length` costs nothing. */
const ALLOCATE_AFTER = 1 / 16;

/**
 * Puts a body together from its chunks. Where its length is known, each chunk is copied as it comes, and can be freed.
 * Chunks that are kept to the end double the memory, and bring on full collections.
 */
export class BodyBuffer {
  size = 0;
  private chunks: Buffer[] = [];
  private whole: Buffer | undefined;

  /** `length` must be exact, or `NaN`. Node's and undici's parsers hold a body to its `Content-Length`. */
  constructor(private readonly length: number) {}

  add(chunk: Buffer): void {
    if (this.whole) chunk.copy(this.whole, this.size);
    else this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.whole || !(this.size < this.length && this.size >= this.length * ALLOCATE_AFTER)) return;
    this.whole = Buffer.allocUnsafe(this.length);
    let at = 0;
    for (const each of this.chunks.splice(0)) at += each.copy(this.whole, at);
  }

  /** Returns what has come, and empties the buffer. */
  take(): Buffer {
    const body = this.whole?.subarray(0, this.size) ?? join(this.chunks);
    this.chunks = [];
    this.whole = undefined;
    return body;
  }
}
