import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { LIST_CHANGES, RESOURCE_UPDATED } from '../protocol/methods.ts';
import type { Store } from '../state/store/store.ts';

const CHANNEL = 'changes';
/** Goes between replicas in the place of a notification. */
const RETURNED = 'returned';

/** The methods whose results each notification outdates. */
const OUTDATES = new Map<string, readonly string[]>([
  [LIST_CHANGES.toolsListChanged, ['tools/list']],
  [LIST_CHANGES.promptsListChanged, ['prompts/list']],
  [LIST_CHANGES.resourcesListChanged, ['resources/list', 'resources/templates/list', 'resources/read']],
  [RESOURCE_UPDATED, ['resources/read']],
]);

/**
 * Counts the changes that servers announce, on every replica. The count is part of each cache key, so a change also
 * outdates a reply that is still on its way.
 */
export class Changes {
  private readonly counts = new Map<string, Map<string, number>>();
  private readonly unsent = new Map<string, Promise<void>>();
  private readonly returnListeners: ((server: string) => void)[] = [];
  private readonly replica = randomUUID();

  constructor(private readonly store: Store) {
    store.subscribe(CHANNEL, (message) => {
      const [replica, server = '', notification = ''] = message.toString().split(' ');
      if (replica !== this.replica) this.apply(server, notification);
    });
  }

  count(server: string, method: string): number {
    return this.counts.get(server)?.get(method) ?? 0;
  }

  /** Outdates this replica's copies only. */
  doubt(server: string, method: string): void {
    const counts = this.counts.get(server) ?? new Map<string, number>();
    this.counts.set(server, counts.set(method, this.count(server, method) + 1));
  }

  /** As `doubt`, for all that a notification would outdate. */
  suspect(server: string, notification: string): void {
    for (const method of OUTDATES.get(notification) ?? []) this.doubt(server, method);
  }

  /** Resolves once the other replicas have been told, since the host that hears of a change may list on any. */
  report(server: string, notification: string): Promise<void> | undefined {
    return OUTDATES.has(notification) ? this.spread(server, notification) : undefined;
  }

  /** A server that was left out of lists answers again. */
  reportReturn(server: string): Promise<void> | undefined {
    return this.spread(server, RETURNED);
  }

  onReturn(listener: (server: string) => void): void {
    this.returnListeners.push(listener);
  }

  private spread(server: string, notification: string): Promise<void> | undefined {
    this.apply(server, notification);
    if (!this.store.reachable) return undefined;
    const news = `${this.replica} ${server} ${notification}`;
    const sending = this.unsent.get(news) ?? this.publish(news);
    this.unsent.set(news, sending);
    return sending;
  }

  /** Many streams may bring the same news in one turn. If it is lost, other replicas' copies still expire. */
  private async publish(news: string): Promise<void> {
    await setImmediate();
    this.unsent.delete(news);
    await this.store.publish(CHANNEL, Buffer.from(news)).catch(() => {});
  }

  private apply(server: string, notification: string): void {
    if (notification === RETURNED) for (const listener of this.returnListeners) listener(server);
    else this.suspect(server, notification);
  }
}
