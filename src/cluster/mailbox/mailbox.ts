import { Fault } from '../../protocol/errors.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import { type Keys, randomId } from '../../state/keys.ts';
import type { Store } from '../../state/store/store.ts';
import type { Log } from '../../telemetry/log.ts';
import { Liveness } from './liveness.ts';
import { type Handler, type Receipt, Receiver, type RpcRequest } from './receiver.ts';
import { gone, Rpc } from './rpc.ts';

/** Redis drops a subscriber that has 32 MiB waiting. These keep what one replica has in flight to another to 1 MiB. */
const CHUNK_BYTES = 256 * 1024;
const PARALLEL_CHUNKS = 4;
/** Chunks up to this size are sent at once, so that they do not queue behind large ones. */
const SMALL_BYTES = 4 * 1024;

export interface Box {
  /** Whoever knows it can send to the box, from any replica. It cannot be guessed. */
  readonly address: string;
  close(): void;
}

/** Carries messages to whichever replica holds something open. */
export class Mailbox {
  private readonly receiver: Receiver;
  private readonly rpc: Rpc<RpcRequest>;
  private readonly liveness: Liveness;
  private readonly queues = new SerialQueue();
  private sent = 0;
  private chunks = 0;

  constructor(store: Store, keys: Keys, log: Log) {
    this.receiver = new Receiver(log);
    this.rpc = new Rpc(store, keys, (request, bytes) => this.receiver.handle(request, bytes));
    this.liveness = new Liveness(
      (replica, addresses) => this.rpc.request(replica, { kind: 'missing', addresses }),
      log,
    );
  }

  /** This replica's id. */
  get replica(): string {
    return this.rpc.replica;
  }

  ready(): Promise<void> {
    return this.rpc.ready();
  }

  open(handler: Handler, name = randomId()): Box {
    const address = this.addressOf(this.replica, name);
    this.receiver.handlers.set(address, handler);
    const close = () => {
      this.receiver.handlers.delete(address);
      queueMicrotask(() => this.liveness.report(this.rpc.replica, address));
    };
    return { address, close };
  }

  addressOf(replica: string, name: string): string {
    return `${replica}.${name}`;
  }

  /** The address that a box opened with `name` has on the same replica as `address`. */
  beside(address: string, name: string): string {
    return this.addressOf(replicaOf(address), name);
  }

  /**
   * Resolves when the box's handler has finished with the message. What this replica sends to one address in one
   * `thread` is handled one at a time, in order, so each message waits a round trip for the one before. Rejects with
   * `unavailable` when the box is gone; `details.unsent` then means that the handler certainly never saw the message.
   */
  async send(address: string, bytes: Buffer, thread = ''): Promise<void> {
    const handled = await this.enqueue(`${address} ${thread}`, () => this.transfer(address, bytes));
    if (!handled) throw Fault.from(new Error('The handler of a mailbox failed.'));
  }

  /** Calls `onGone` once, within seconds of the box closing or becoming unreachable. Returns a function that stops it. */
  watch(address: string, onGone: () => void): () => void {
    return this.liveness.add(replicaOf(address), address, onGone);
  }

  close(): Promise<void> {
    this.receiver.handlers.clear();
    this.liveness.close();
    return this.rpc.close();
  }

  private async transfer(address: string, bytes: Buffer): Promise<boolean> {
    const replica = replicaOf(address);
    const message = `${this.rpc.replica}.${++this.sent}`;
    const local = replica === this.rpc.replica;
    const size = local ? bytes.length : CHUNK_BYTES;

    let receipt: Receipt = 'ok';
    for (let index = 0, last = false; !last && receipt === 'ok'; index++) {
      const chunk = bytes.subarray(index * size, (index + 1) * size);
      last = (index + 1) * size >= bytes.length;
      const send = () => this.rpc.request<Receipt>(replica, { kind: 'chunk', address, message, index, last }, chunk);
      const direct = local || chunk.length <= SMALL_BYTES;
      receipt = await (direct ? send() : this.enqueue(`${replica} ${this.chunks++ % PARALLEL_CHUNKS}`, send));
    }
    while (receipt === 'busy') {
      receipt = await this.rpc.request<Receipt>(replica, { kind: 'poll', address, message }).catch(() => 'abandoned');
    }
    if (receipt === 'undelivered' || receipt === 'abandoned') throw gone(receipt === 'undelivered');
    return receipt === 'ok';
  }

  /** Work that is queued behind a failure fails with it, so that none is skipped and they do not each wait for a timeout. */
  private enqueue<R>(queue: string, work: () => Promise<R>): Promise<R> {
    return this.queues.run(queue, work, () => Promise.reject(gone(true)));
  }
}

function replicaOf(address: string): string {
  return address.slice(0, address.indexOf('.'));
}
