import { formatBytes, unavailable } from '../protocol/errors.ts';
import { KeyedCounter } from './keyed-counter.ts';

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

  reservation(callerKey: string): ByteReservation {
    return new ByteReservation(this, callerKey);
  }

  /** Throws `unavailable` unless the bytes fit. */
  check(callerKey: string, bytes: number): void {
    const full = this.used + bytes > this.total;
    if (bytes > 0 && (full || this.held.of(callerKey) + bytes > this.total * this.callerShare)) {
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
    this.budget.check(this.callerKey, bytes);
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
