import { LRUCache } from 'lru-cache';
import type { Bus, Topic } from '../../cluster/bus.ts';
import { CACHEABLE_METHODS, LIST_CHANGES, RESOURCE_UPDATED } from '../../protocol/methods.ts';

const MAX_CALLER_MARKS = 100_000;

/** The methods whose results each notification outdates. */
const OUTDATES = new Map<string, readonly string[]>([
  [LIST_CHANGES.toolsListChanged, ['tools/list']],
  [LIST_CHANGES.promptsListChanged, ['prompts/list']],
  [LIST_CHANGES.resourcesListChanged, ['resources/list', 'resources/templates/list', 'resources/read', 'skills/list']],
  [RESOURCE_UPDATED, ['resources/read']],
]);

/** Something that a server offers is no longer what it was. */
export interface Change {
  readonly server: string;
  /** The notification that stands for the change. */
  readonly notification: string;
  /** The key of the one caller whose results changed. Default: everyone's did. */
  readonly caller?: string | undefined;
  /** With `caller`: the results that callers share may have changed too. */
  readonly shared?: boolean;
  /** Who tells listening hosts: the stream that brought the change, each replica's subscriptions, or no one. */
  readonly toldBy?: 'stream' | 'gateway';
}

/** When the results of one method last changed, on the clock of `performance.now()`. */
class Marks {
  forEveryone = 0;
  /** For the results that callers share. */
  shared = 0;
  announced = 0;
}

/**
 * Cache invalidation, on every replica. A result is out of date if it was asked for before the last change, so a
 * change also outdates a reply that is still on its way.
 */
export class Invalidation {
  private readonly byServer = new Map<string, Map<string, Marks>>();
  private readonly byCaller = new LRUCache<string, number>({
    max: MAX_CALLER_MARKS,
    dispose: (at, _, reason) => {
      if (reason === 'evict') this.forgottenUpTo = Math.max(this.forgottenUpTo, at);
    },
  });
  private forgottenUpTo = 0;
  private readonly changes: Topic<Change>;

  constructor(bus: Bus) {
    this.changes = bus.topic('catalog-changes');
    this.changes.subscribe((change) => this.apply(change));
  }

  /** When the results last changed that are private to `caller` or, without one, shared. */
  changedAt(server: string, method: string, caller?: string): number {
    const marks = this.marksOf(server, method);
    return Math.max(marks.forEveryone, caller === undefined ? marks.shared : this.changedFor(server, method, caller));
  }

  /** As `changedAt`, counting only the changes that were the caller's alone. */
  changedFor(server: string, method: string, caller: string): number {
    return this.byCaller.get(`${caller} ${server} ${method}`) ?? this.forgottenUpTo;
  }

  /** When all listening hosts were last told of a change. */
  announcedAt(server: string, method: string): number {
    return this.marksOf(server, method).announced;
  }

  /** Resolves once the other replicas have been sent the change, since a host that is told of it may list on any. */
  publish(change: Change): Promise<void> | undefined {
    return OUTDATES.has(change.notification) ? this.changes.publish(change) : undefined;
  }

  subscribe(listener: (change: Change) => void): void {
    this.changes.subscribe(listener);
  }

  /** Outdates this replica's copies only: everyone's, or those of one caller. */
  invalidateLocal(server: string, methods: Iterable<string> = CACHEABLE_METHODS, caller?: string): void {
    const now = performance.now();
    for (const method of methods) {
      if (caller === undefined) this.marksOf(server, method).forEveryone = now;
      else this.byCaller.set(`${caller} ${server} ${method}`, now);
    }
  }

  private apply({ server, notification, caller, shared, toldBy }: Change): void {
    const methods = outdatedBy(notification);
    this.invalidateLocal(server, methods, caller);
    for (const marks of methods.map((method) => this.marksOf(server, method))) {
      if (shared) marks.shared = performance.now();
      if (toldBy && caller === undefined) marks.announced = performance.now();
    }
  }

  private marksOf(server: string, method: string): Marks {
    let byMethod = this.byServer.get(server);
    if (!byMethod) {
      byMethod = new Map();
      this.byServer.set(server, byMethod);
    }
    let marks = byMethod.get(method);
    if (!marks) {
      marks = new Marks();
      byMethod.set(method, marks);
    }
    return marks;
  }
}

export function outdatedBy(notification: string): readonly string[] {
  return OUTDATES.get(notification) ?? [];
}

/** The notification that says that a list has changed. Discovery has none. */
export function notificationFor(method: string): string | undefined {
  return Object.values(LIST_CHANGES).find((notification) => outdatedBy(notification).includes(method));
}
