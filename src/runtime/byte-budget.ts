import { formatBytes, unavailable } from '../protocol/errors.ts';
import { KeyedCounter } from './keyed-counter.ts';

/** Messages over this size may fill only `LARGE_SHARE` of the budget, and of a caller's part. The rest is for smaller ones. */
const LARGE_MESSAGE = 1024 * 1024;
const LARGE_SHARE = 7 / 8;
const SMALL_REPLY = 64 * 1024;

/** The bytes that a replica holds for calls in flight. One caller may use a share of them. */
export class ByteBudget {
  private readonly held = new KeyedCounter();

  constructor(
    private readonly total: number,
    private readonly callerShare: number,
  ) {}

  get used(): number {
    return this.held.total;
  }

  /** A reply up to this size is never refused. Its call has run, and one read from the socket already holds as much. */
  get smallReply(): number {
    return Math.min(SMALL_REPLY, this.total * (1 - LARGE_SHARE));
  }

  reservation(callerKey: string): ByteReservation {
    return new ByteReservation(this, callerKey);
  }

  /** Throws `unavailable` unless the bytes fit. They are part of a message of `messageSize`. */
  check(callerKey: string, bytes: number, messageSize: number): void {
    const room = messageSize > LARGE_MESSAGE ? this.total * LARGE_SHARE : this.total;
    const full = this.used + bytes > room;
    if (bytes > 0 && (full || this.held.of(callerKey) + bytes > room * this.callerShare)) {
      const limit = `${full ? 'its' : 'your share of its'} limit of ${formatBytes(this.total)} in flight`;
      throw unavailable(`The gateway is at ${limit}. Try again shortly.`);
    }
  }

  move(callerKey: string, bytes: number): void {
    this.held.add(callerKey, bytes);
  }
}

/** One call's part of the budget. Whatever it still holds is given back when it closes. */
export class ByteReservation {
  private held = 0;
  private open = true;

  constructor(
    private readonly budget: ByteBudget,
    private readonly callerKey: string,
  ) {}

  /** Throws `unavailable` when the bytes do not fit. */
  charge(bytes: number): void {
    this.budget.check(this.callerKey, bytes, this.held + bytes);
    this.hold(bytes);
  }

  /** As `charge`, for part of a server's reply that is known to have at least `replySize` bytes. */
  chargeReply(bytes: number, replySize: number): void {
    if (replySize > this.budget.smallReply) this.budget.check(this.callerKey, bytes, replySize);
    this.hold(bytes);
  }

  /** Counts bytes that are already in memory, where refusing them would save nothing. */
  hold(bytes: number): void {
    if (!this.open) return;
    this.budget.move(this.callerKey, bytes);
    this.held += bytes;
  }

  refund(bytes: number): void {
    this.hold(-Math.min(bytes, this.held));
  }

  /** Another reservation of the same caller, for work that outlives this call. */
  sibling(): ByteReservation {
    return new ByteReservation(this.budget, this.callerKey);
  }

  close(): void {
    this.refund(this.held);
    this.open = false;
  }
}
