import { randomInt, randomUUID } from 'node:crypto';
import type { Batch } from './batch.ts';

/** Lines become bytes at this length, which takes them off the heap before the collector has to move them. */
const CHUNK_LENGTH = 32 * 1024;
const MAX_BATCH_BYTES = 4 * 2 ** 20;

interface Chunk {
  bytes: Buffer;
  count: number;
}

/** The records that wait for the database, oldest first, within a bound. */
export class Backlog {
  /** How many records wait. */
  count = 0;
  private bytes = 0;
  private text = '';
  private textCount = 0;
  private readonly chunks: Chunk[] = [];
  /** The oldest records, once they are in a batch. It stays the same however often it is tried. */
  private head: { batch: Batch; count: number } | undefined;
  private readonly writer = randomUUID();
  private batches = 0;
  /** Each process counts from a random number, so that replicas' records of one millisecond differ. */
  private seq = randomInt(2 ** 47);

  constructor(private readonly maxBytes: number) {}

  /** Returns false if there is no room. */
  add(line: string): boolean {
    if (this.bytes + this.text.length + line.length > this.maxBytes) return false;
    this.text += line;
    this.textCount++;
    this.count++;
    if (this.text.length >= CHUNK_LENGTH) this.seal();
    return true;
  }

  /** The oldest records. Call it only while some wait. */
  peek(): Batch {
    if (this.head) return this.head.batch;
    this.seal();
    const taken: Buffer[] = [];
    let count = 0;
    for (let size = 0; size < MAX_BATCH_BYTES && this.chunks.length > 0; ) {
      const chunk = this.chunks.shift() as Chunk;
      taken.push(chunk.bytes);
      size += chunk.bytes.length;
      count += chunk.count;
    }
    const batch = { writer: this.writer, number: ++this.batches, firstSeq: this.seq, lines: Buffer.concat(taken) };
    this.seq += count;
    this.head = { batch, count };
    return batch;
  }

  /** Removes the batch that `peek` gave, and returns how many records it had. */
  shift(): number {
    const count = this.head?.count ?? 0;
    this.bytes -= this.head?.batch.lines.length ?? 0;
    this.count -= count;
    this.head = undefined;
    return count;
  }

  private seal(): void {
    if (this.textCount === 0) return;
    const bytes = Buffer.from(this.text);
    this.chunks.push({ bytes, count: this.textCount });
    this.bytes += bytes.length;
    this.text = '';
    this.textCount = 0;
  }
}
