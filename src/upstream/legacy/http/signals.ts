import { EventEmitter } from 'node:events';
import type { Store } from '../../../state/store/store.ts';
import type { LeaseRegistry } from '../../connection/lease-registry.ts';

const CHANNEL = 'server-signals';

/** Reaches whichever replicas watch a topic. A signal may be lost, so whoever waits for one also has a timer. */
export class Signals {
  private readonly watchers = new EventEmitter().setMaxListeners(0);
  private unsubscribe: (() => void) | undefined;

  constructor(
    private readonly store: Store,
    private readonly claims: LeaseRegistry,
  ) {}

  raise(topic: string): void {
    this.store.publish(CHANNEL, Buffer.from(this.claims.nameOf(topic))).catch(() => {});
  }

  /** Returns a function that stops watching. */
  watch(topic: string, listener: () => void): () => void {
    const name = this.claims.nameOf(topic);
    this.unsubscribe ??= this.store.subscribe(CHANNEL, (raised) => this.watchers.emit(raised.toString()));
    this.watchers.on(name, listener);
    return () => this.watchers.off(name, listener);
  }

  close(): void {
    this.unsubscribe?.();
  }
}
