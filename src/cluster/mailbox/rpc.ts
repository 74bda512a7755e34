import { setImmediate as nextTurn } from 'node:timers/promises';
import { Fault, unavailable } from '../../protocol/errors.ts';
import { CellMap } from '../../runtime/cell-map.ts';
import { SlotSet } from '../../runtime/slot-set.ts';
import { type Keys, randomId } from '../../state/keys.ts';
import type { Store } from '../../state/store/store.ts';

const PURPOSE = 'mailbox';
const NO_BYTES = Buffer.alloc(0);
const LENGTH_BYTES = 4;
/** A frame that would make a batch larger than this begins another. */
const BATCH_BYTES = 16 * 1024;
/** A replica that has not handled by then is considered gone. */
export const RPC_TIMEOUT_MS = 5000;

/** Replicas of different releases exchange this during an upgrade, so its field names are fixed. */
type Envelope<Request> = { id: number; from: string; question: Request } | { id: number; answer: unknown };

/** The frames for one replica from one turn of the event loop. Sealing and publishing cost far more than their bytes. */
interface Batch {
  readonly parts: Buffer[];
  size: number;
  /** Whether the replica was listening. */
  readonly delivered: Promise<boolean>;
}

/** Requests and responses between replicas, sealed, over one channel for each replica. */
export class Rpc<Request> {
  readonly replica = randomId();
  private readonly waiting = new CellMap<number, (answer: unknown) => void>();
  private readonly handling = new SlotSet<Promise<void>>();
  private readonly batches = new Map<string, Batch>();
  private readonly unsubscribe: () => Promise<void>;
  private lastId = 0;

  constructor(
    private readonly store: Store,
    private readonly keys: Keys,
    private readonly handle: (request: Request, bytes: Buffer) => unknown,
  ) {
    this.unsubscribe = store.subscribe(channelOf(this.replica), (sealed) => this.unpack(sealed));
  }

  /** Resolves once others can reach this replica. */
  async ready(): Promise<void> {
    await this.post(this.replica, { id: 0, answer: null });
  }

  async request<Response>(replica: string, request: Request, bytes: Buffer = NO_BYTES): Promise<Response> {
    if (replica === this.replica) return this.handle(request, bytes) as Response;
    const id = ++this.lastId;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        this.waiting.set(id, (answer) => resolve(answer as Response));
        // After a stall of our own, the answer may be in the socket: read it first.
        timer = setTimeout(() => setImmediate(() => reject(gone(false))), RPC_TIMEOUT_MS);
        const posted = this.post(replica, { id, from: this.replica, question: request }, bytes);
        posted.then((delivered) => delivered || reject(gone(true)), reject);
      });
    } finally {
      clearTimeout(timer);
      this.waiting.delete(id);
    }
  }

  /** Responds to every request that has been delivered. Otherwise its sender could not know whether a call ran. */
  async close(): Promise<void> {
    await this.unsubscribe();
    await Promise.all(this.handling);
  }

  private post(replica: string, envelope: Envelope<Request>, bytes: Buffer = NO_BYTES): Promise<boolean> {
    const head = Buffer.from(`${' '.repeat(LENGTH_BYTES)}${JSON.stringify(envelope)}\n`);
    head.writeUInt32BE(head.length + bytes.length);
    const open = this.batches.get(replica);
    const batch = open && open.size + bytes.length < BATCH_BYTES ? open : this.begin(replica);
    batch.parts.push(head, bytes);
    batch.size += head.length + bytes.length;
    return batch.delivered;
  }

  private begin(replica: string): Batch {
    const parts: Buffer[] = [];
    const delivered = nextTurn().then(() => {
      if (this.batches.get(replica)?.parts === parts) this.batches.delete(replica);
      return this.store.publish(channelOf(replica), this.keys.sealBytes(PURPOSE, replica, Buffer.concat(parts)));
    });
    const batch = { parts, size: 0, delivered };
    this.batches.set(replica, batch);
    return batch;
  }

  private unpack(sealed: Buffer): void {
    const frames = this.keys.openBytes(PURPOSE, this.replica, sealed) ?? NO_BYTES;
    for (let at = 0, end = 0; at < frames.length; at = end) {
      end = at + frames.readUInt32BE(at);
      const handled = this.receive(frames.subarray(at + LENGTH_BYTES, end));
      const slot = this.handling.add(handled);
      void handled.finally(() => this.handling.remove(slot));
    }
  }

  private async receive(frame: Buffer): Promise<void> {
    const end = frame.indexOf('\n');
    const envelope: Envelope<Request> = JSON.parse(frame.toString('utf8', 0, end));
    if ('answer' in envelope) return this.waiting.get(envelope.id)?.(envelope.answer);
    const answer = await this.handle(envelope.question, frame.subarray(end + 1));
    // An answer that cannot be sent is noticed by the replica that asked.
    await this.post(envelope.from, { id: envelope.id, answer }).catch(() => {});
  }
}

export function gone(unsent: boolean): Fault {
  const { kind, message, details } = unavailable('The replica that held this work no longer has it. Try again.');
  return new Fault(kind, message, { ...details, unsent });
}

function channelOf(replica: string): string {
  return `mailbox:${replica}`;
}
