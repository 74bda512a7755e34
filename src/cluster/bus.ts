import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Keys } from '../state/keys.ts';
import type { Store } from '../state/store/store.ts';
import type { Log } from '../telemetry/log.ts';
import type { Mailbox } from './mailbox/mailbox.ts';
import type { Membership } from './membership.ts';

/** The name of the channel and of each replica's mailbox, and the purpose of the seal. */
const NAME = 'bus';

/** One kind of JSON message. Sending calls this replica's listeners at once, and never rejects. */
export interface Topic<Message> {
  /** Returns a function that unsubscribes. */
  subscribe(listener: (message: Message) => void): () => void;
  /** May be lost. Resolves once it is sent. Equal messages from one turn of the event loop are sent once. */
  publish(message: Message): Promise<void>;
  /** Resolves once every replica has handled it, or has been found unreachable. */
  broadcast(message: Message): Promise<void>;
}

/** Carries messages to all replicas, sealed. */
export class Bus {
  private readonly listeners = new Map<string, Set<(message: never) => void>>();
  private batch: { lines: Set<string>; sent: Promise<void> } | undefined;

  constructor(
    private readonly parts: { store: Store; keys: Keys; mailbox: Mailbox; members: Membership },
    private readonly log: Log,
  ) {
    parts.mailbox.open((line) => this.receive(line.toString()), NAME);
    parts.store.subscribe(NAME, (sealed) => {
      const [sender, ...lines] = parts.keys.openBytes(NAME, '', sealed)?.toString().split('\n') ?? [];
      if (sender !== parts.members.id) for (const line of lines) this.receive(line);
    });
  }

  topic<Message>(name: string): Topic<Message> {
    const deliverHere = (message: Message) => {
      this.deliver(name, message);
      return JSON.stringify([name, message]);
    };
    return {
      subscribe: (listener) => {
        const listeners = this.listeners.get(name) ?? new Set();
        this.listeners.set(name, listeners.add(listener));
        return () => void (listeners.delete(listener) && listeners.size === 0 && this.listeners.delete(name));
      },
      publish: (message) => this.publish(deliverHere(message)),
      broadcast: (message) => this.broadcast(name, Buffer.from(deliverHere(message))),
    };
  }

  private publish(line: string): Promise<void> {
    this.batch ??= { lines: new Set(), sent: nextTurn().then(() => this.flush()) };
    this.batch.lines.add(line);
    return this.batch.sent;
  }

  private async flush(): Promise<void> {
    const { store, keys, members } = this.parts;
    const text = [members.id, ...(this.batch?.lines ?? [])].join('\n');
    this.batch = undefined;
    if (store.reachable) await store.publish(NAME, keys.sealBytes(NAME, '', text)).catch(() => {});
  }

  private async broadcast(topic: string, line: Buffer): Promise<void> {
    const { mailbox, members } = this.parts;
    const send = (replica: string) =>
      mailbox.send(mailbox.addressOf(replica, NAME), line).catch(() => {
        this.log.warn({ replica, topic }, 'Another replica could not be reached, and missed a message.');
        void members.remove(replica);
      });
    await Promise.all((await members.list()).map(send));
  }

  private receive(line: string): void {
    this.deliver(...(JSON.parse(line) as [string, unknown]));
  }

  private deliver(topic: string, message: unknown): void {
    for (const listener of [...(this.listeners.get(topic) ?? [])]) {
      try {
        listener(message as never);
      } catch (err) {
        this.log.error({ err, topic }, 'A message between replicas could not be handled.');
      }
    }
  }
}
