import { randomBytes } from 'node:crypto';

const DIGITS = 32;
const BATCH = 64;

/** Random ids, drawn in batches. `randomUUID` joins twenty pieces, which a header and a log line then pay to flatten. */
export class RequestIds {
  private digits = '';

  next(): string {
    this.digits ||= randomBytes((BATCH * DIGITS) / 2).toString('hex');
    const id = this.digits.slice(0, DIGITS);
    this.digits = this.digits.slice(DIGITS);
    return id;
  }
}
