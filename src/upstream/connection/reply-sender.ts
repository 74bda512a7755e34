import type { Mailbox } from '../../cluster/mailbox/mailbox.ts';
import type { ByteReservation } from '../../runtime/byte-budget.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import { writeBatch } from './frames.ts';

interface Batch {
  readonly frames: Buffer[];
  bytes: number;
  readonly sent: Promise<void>;
}

/**
 * Sends one relayed call's notifications and response back, in order. Each send waits a round trip for its
 * acknowledgement, so the frames that come meanwhile go together in the next.
 */
export class ReplySender {
  /** Not acknowledged yet. */
  pendingBytes = 0;
  private readonly queue = new SerialQueue();
  private open: Batch | undefined;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly to: { replyTo: string; batchBytes: number },
    private readonly reservation: ByteReservation,
    /** Cancelled when a frame cannot be delivered. */
    private readonly cancellation: Cancellation,
  ) {}

  /** Never rejects. */
  send(frame: Buffer): Promise<void> {
    const batch = this.open && this.open.bytes + frame.length <= this.to.batchBytes ? this.open : this.begin();
    batch.frames.push(frame);
    batch.bytes += frame.length;
    this.pendingBytes += frame.length;
    this.reservation.hold(frame.length);
    return batch.sent;
  }

  private begin(): Batch {
    const { replyTo } = this.to;
    const seal = () => {
      if (this.open === batch) this.open = undefined;
      return writeBatch(batch.frames);
    };
    // What waits behind a lost batch is dropped with it, so that the reader sees no gap.
    const sent = this.queue
      .run(
        replyTo,
        () => this.mailbox.send(replyTo, seal()),
        () => Promise.reject(seal()),
      )
      .catch(() => this.cancellation.cancel())
      .then(() => {
        this.pendingBytes -= batch.bytes;
        this.reservation.refund(batch.bytes);
      });
    const batch: Batch = { frames: [], bytes: 0, sent };
    this.open = batch;
    return batch;
  }
}
