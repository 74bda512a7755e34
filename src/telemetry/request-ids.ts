import { randomBytes } from 'node:crypto';

const TIME_DIGITS = 12;
const RANDOM_DIGITS = 20;
const BATCH = 64;

/**
 * Ids of 32 hex digits. They start with the time, so that the history's index of them grows only at its end. The random
 * rest is drawn in batches.
 */
export class RequestIds {
  private digits = '';
  private at = 0;
  private time = '';

  next(): string {
    const now = Date.now();
    if (now !== this.at) [this.at, this.time] = [now, now.toString(16).padStart(TIME_DIGITS, '0')];
    this.digits ||= randomBytes((BATCH * RANDOM_DIGITS) / 2).toString('hex');
    const id = this.time + this.digits.slice(0, RANDOM_DIGITS);
    this.digits = this.digits.slice(RANDOM_DIGITS);
    return id;
  }
}
