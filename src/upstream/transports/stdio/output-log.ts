import { StringDecoder } from 'node:string_decoder';
import type { Log } from '../../../telemetry/log.ts';
import type { SecretMask } from './secret-mask.ts';

const LINES_A_SECOND = 50;
export const MAX_LINE_LENGTH = 4096;

/** Logs what a program prints besides its messages, at a rate that leaves room for the gateway's own log. */
export class OutputLog {
  private logged = 0;
  private skipped = 0;

  constructor(
    private readonly log: Log,
    private readonly source: { server: string; childPid: number | undefined },
    private readonly mask: SecretMask,
  ) {}

  print(stream: 'stdout' | 'stderr', line: Buffer, cut = line.length > MAX_LINE_LENGTH): void {
    if (this.logged >= LINES_A_SECOND) return void this.skipped++;
    // A character that was cut in two would hide the start of a secret from the mask.
    const whole = new StringDecoder().write(line.subarray(0, MAX_LINE_LENGTH));
    const text = this.mask.apply(whole, cut).trimEnd();
    if (text === '') return;
    if (this.logged++ === 0) setTimeout(() => this.reset(), 1000).unref();
    this.log.info({ ...this.source, stream, text }, 'A server printed a line.');
  }

  private reset(): void {
    const { skipped } = this;
    if (skipped > 0) this.log.warn({ ...this.source, skipped }, 'A server prints more lines than are logged.');
    this.logged = 0;
    this.skipped = 0;
  }
}
