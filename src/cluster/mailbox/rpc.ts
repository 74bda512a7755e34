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
/** A replica that has not answered by then is taken for gone. */
export const RPC_TIMEOUT_MS = 5000;

type Envelope<Question> = { id: number; from: string; question: Question } | { id: number; answer: unknown };

/** The frames for one replica from one turn of the event loop. Sealing and publishing cost far more than their bytes. */
interface Batch {
  readonly parts: Buffer[];
  size: number;
  /** Whether the replica was listening. */
  readonly heard: Promise<boolean>;
}

/** Questions and answers between replicas, sealed, over one channel for each replica. */
export class Rpc<Question> {
  readonly replica = randomId();
  private readonly waiting = new CellMap<number, (answer: unknown) => void>();
  private readonly answering = new SlotSet<Promise<void>>();
  private readonly batches = new Map<string, Batch>();
  private readonly unsubscribe: () => Promise<void>;
  private lastId = 0;

  constructor(
    private readonly store: Store,
    private readonly keys: Keys,
    private readonly answer: (question: Question, bytes: Buffer) => unknown,
  ) {
    this.unsubscribe = store.subscribe(channelOf(this.replica), (sealed) => this.unpack(sealed));
  }

  /** Resolves once others can reach this replica. */
  async ready(): Promise<void> {
    await this.post(this.replica, { id: 0, answer: null });
  }

  async ask<Answer>(replica: string, question: Question, bytes: Buffer = NO_BYTES): Promise<Answer> {
    if (replica === this.replica) return this.answer(question, bytes) as Answer;
    const id = ++this.lastId;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        this.waiting.set(id, (answer) => resolve(answer as Answer));
        // After a stall of our own, the answer may be in the socket: read it first.
        timer = setTimeout(() => setImmediate(() => reject(gone(false))), RPC_TIMEOUT_MS);
        const posted = this.post(replica, { id, from: this.replica, question }, bytes);
        posted.then((heard) => heard || reject(gone(true)), reject);
      });
    } finally {
      clearTimeout(timer);
      this.waiting.delete(id);
    }
  }

  /** Answers every question whose sender was told that it was heard. Silence would leave unknown whether a call ran. */
  async close(): Promise<void> {
    await this.unsubscribe();
    await Promise.all(this.answering);
  }

  private post(replica: string, envelope: Envelope<Question>, bytes: Buffer = NO_BYTES): Promise<boolean> {
    const head = Buffer.from(`${' '.repeat(LENGTH_BYTES)}${JSON.stringify(envelope)}\n`);
    head.writeUInt32BE(head.length + bytes.length);
    const open = this.batches.get(replica);
    const batch = open && open.size + bytes.length < BATCH_BYTES ? open : this.begin(replica);
    batch.parts.push(head, bytes);
    batch.size += head.length + bytes.length;
    return batch.heard;
  }

  private begin(replica: string): Batch {
    const parts: Buffer[] = [];
    const heard = nextTurn().then(() => {
      if (this.batches.get(replica)?.parts === parts) this.batches.delete(replica);
      return this.store.publish(channelOf(replica), this.keys.sealBytes(PURPOSE, replica, Buffer.concat(parts)));
    });
    const batch = { parts, size: 0, heard };
    this.batches.set(replica, batch);
    return batch;
  }

  private unpack(sealed: Buffer): void {
    const frames = this.keys.openBytes(PURPOSE, this.replica, sealed) ?? NO_BYTES;
    for (let at = 0, end = 0; at < frames.length; at = end) {
      end = at + frames.readUInt32BE(at);
      const answered = this.receive(frames.subarray(at + LENGTH_BYTES, end));
      const place = this.answering.add(answered);
      void answered.finally(() => this.answering.remove(place));
    }
  }

  private async receive(frame: Buffer): Promise<void> {
    const end = frame.indexOf('\n');
    const envelope: Envelope<Question> = JSON.parse(frame.toString('utf8', 0, end));
    if ('answer' in envelope) return this.waiting.get(envelope.id)?.(envelope.answer);
    const answer = await this.answer(envelope.question, frame.subarray(end + 1));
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
