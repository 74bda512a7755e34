import type { Writable } from 'node:stream';

/** Lines are gathered to this size or age, so that a busy replica makes few writes. */
const BATCH_BYTES = 32 * 1024;
const BATCH_MS = 50;
/** What may wait for a slow reader before lines are dropped. */
const BACKLOG_BYTES = 32 * 1024 * 1024;
/** With the default drain, this ends inside the 30 s that Kubernetes allows. */
const FLUSH_MS = 4000;

/**
 * Writes log lines in batches. If the reader is slow or gone, lines are dropped and counted, and the process goes on.
 * pino's own destination stops counting at a closed pipe, throws on a full disk and cannot exit past a stuck reader.
 */
export class LineWriter {
  private batch = '';
  private batchLines = 0;
  private unwritten = 0;
  private onWritten: (() => void) | undefined;

  constructor(
    private readonly stream: Writable,
    private readonly onDrop: (lines: number) => void,
  ) {
    // Each failed write is counted by its callback.
    stream.on('error', () => {});
  }

  write(line: string): void {
    if (this.batchLines++ === 0) setTimeout(() => this.send(), BATCH_MS).unref();
    this.batch += line;
    if (this.batch.length >= BATCH_BYTES) this.send();
  }

  /** Resolves with the number of lines that the reader did not take in time. */
  flush(): Promise<number> {
    this.send();
    if (this.unwritten === 0) return Promise.resolve(0);
    return new Promise((resolve) => {
      const finish = () => {
        clearTimeout(deadline);
        resolve(this.unwritten);
      };
      const deadline = setTimeout(finish, FLUSH_MS);
      this.onWritten = finish;
    });
  }

  private send(): void {
    const { batch, batchLines: lines } = this;
    if (lines === 0) return;
    this.batch = '';
    this.batchLines = 0;
    if (this.stream.writableLength > BACKLOG_BYTES) {
      this.onDrop(lines);
      return;
    }
    this.unwritten += lines;
    this.stream.write(batch, (error) => {
      if (error) this.onDrop(lines);
      this.unwritten -= lines;
      if (this.unwritten === 0) this.onWritten?.();
    });
  }
}
