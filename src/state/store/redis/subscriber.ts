import { EventEmitter } from 'node:events';
import type { RedisConnection } from './connection.ts';

const CHECK_MS = 2000;

/** The replica's one subscriber connection. */
export class Subscriber {
  /** Resolves when Redis has confirmed every subscription so far, and rejects if it has not. */
  confirmed: Promise<unknown>;
  private readonly channels = new EventEmitter().setMaxListeners(0);
  /** Until Redis has ended a subscription, it reports their messages to publishers as delivered. */
  private readonly leaving = new Set<{ channel: string; listener(message: Buffer): void }>();
  private readonly timer: NodeJS.Timeout;

  constructor(private readonly connection: RedisConnection) {
    this.confirmed = connection.attempted;
    connection.client.on('messageBuffer', (channel: Buffer, message: Buffer) => {
      const name = channel.toString();
      this.channels.emit(name, message);
      for (const leaver of this.leaving) if (leaver.channel === name) leaver.listener(message);
    });
    connection.client.on('ready', () => this.renew());
    // Subscribing again fixes an attempt that failed, and exposes a connection that died in silence.
    this.timer = setInterval(() => this.renew(), CHECK_MS).unref();
  }

  add(channel: string, listener: (message: Buffer) => void): () => Promise<void> {
    if (this.channels.on(channel, listener).listenerCount(channel) === 1) this.request([channel]);
    return async () => {
      if (this.channels.off(channel, listener).listenerCount(channel) > 0) return;
      const leaver = { channel, listener };
      this.leaving.add(leaver);
      await this.connection.run('unsubscribe', (client) => client.unsubscribe(channel)).catch(() => {});
      this.leaving.delete(leaver);
    };
  }

  close(): void {
    clearInterval(this.timer);
    this.connection.close();
  }

  private renew(): void {
    const channels = this.channels.eventNames() as string[];
    if (channels.length > 0) this.request(channels);
  }

  private request(channels: string[]): void {
    const { connection } = this;
    this.confirmed = connection.attempted.then(() => {
      const wanted = channels.filter((channel) => this.channels.listenerCount(channel) > 0);
      return wanted.length > 0 && connection.run('subscribe', (client) => client.subscribe(...wanted));
    });
    this.confirmed.catch(() => {});
  }
}
