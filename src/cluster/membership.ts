import type { Store } from '../state/store/store.ts';

const KEY = 'members';
const HEARTBEAT_MS = 5000;
const GONE_AFTER_MS = 4 * HEARTBEAT_MS;
const REJOIN_MS = 100;

/**
 * The list of replicas. Each rewrites its entry at every heartbeat, and removes any entry that it has watched stay the
 * same for too long. So replicas never compare their clocks.
 */
export class Membership {
  /** Gives what this replica publishes about itself, as a JSON value. */
  status: () => unknown = () => undefined;
  private others = new Map<string, { entry: string; changedAt: number }>();
  private beats = 0;
  private writtenAt = Number.NEGATIVE_INFINITY;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly store: Store,
    readonly id: string,
  ) {}

  async join(): Promise<void> {
    this.timer ??= setInterval(() => this.heartbeat(), HEARTBEAT_MS).unref();
    await this.heartbeat();
  }

  /** Call it before reading what a broadcast could outdate: the store may have lost the list since the last heartbeat. */
  rejoin(): void {
    if (performance.now() - this.writtenAt >= REJOIN_MS) void this.writeOwn();
  }

  /** The other replicas' ids, from the store or, while that is unavailable, from the last reading. */
  async list(): Promise<string[]> {
    const stored = await this.store.fields(KEY).catch(() => undefined);
    if (!stored) return [...this.others.keys()];
    stored.delete(this.id);
    const known = this.others;
    this.others = new Map();
    for (const [id, entry] of stored) {
      const last = known.get(id);
      this.others.set(id, last?.entry === entry ? last : { entry, changedAt: performance.now() });
    }
    return [...stored.keys()];
  }

  /** What the other replicas had published at the last reading. */
  statuses<Status>(): Status[] {
    return [...this.others.values()].flatMap(({ entry }) => JSON.parse(entry).status ?? []);
  }

  /** A replica that is alive comes back with its next heartbeat. */
  remove(id: string): Promise<void> {
    this.others.delete(id);
    return this.write(id, undefined);
  }

  async leave(): Promise<void> {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    await this.remove(this.id);
  }

  /** Shares this replica's status and reads the others'. */
  async heartbeat(): Promise<void> {
    if (!this.timer) return;
    await Promise.all([this.writeOwn(), this.list()]);
    for (const [id, { changedAt }] of this.others) if (performance.now() - changedAt > GONE_AFTER_MS) this.remove(id);
  }

  private async writeOwn(): Promise<void> {
    this.writtenAt = performance.now();
    if (this.timer) await this.write(this.id, JSON.stringify({ beat: ++this.beats, status: this.status() }));
  }

  /** The store reports its own failures, and the next heartbeat makes up for them. */
  private write(id: string, entry: string | undefined): Promise<void> {
    return this.store.putFields(KEY, { [id]: entry }, 6 * GONE_AFTER_MS).catch(() => {});
  }
}
