import type { Log } from '../../telemetry/log.ts';
import { RPC_TIMEOUT_MS } from './rpc.ts';

const CHECK_MS = 1000;

interface Watched {
  readonly boxes: Map<string, Set<() => void>>;
  readonly timer: NodeJS.Timeout;
  answeredAt: number;
}

/** Notices boxes that are gone, with one request a second to each replica however many of its boxes are watched. */
export class Liveness {
  private readonly replicas = new Map<string, Watched>();

  constructor(
    private readonly missing: (replica: string, addresses: string[]) => Promise<string[]>,
    private readonly log: Log,
  ) {}

  add(replica: string, address: string, onGone: () => void): () => void {
    const { boxes } = this.replicas.get(replica) ?? this.follow(replica);
    const listeners = boxes.get(address) ?? new Set();
    boxes.set(address, listeners.add(onGone));
    return () => {
      if (listeners.delete(onGone) && listeners.size === 0) boxes.delete(address);
    };
  }

  report(replica: string, address: string): void {
    const boxes = this.replicas.get(replica)?.boxes;
    const listeners = boxes?.get(address) ?? new Set();
    boxes?.delete(address);
    for (const onGone of listeners) {
      listeners.delete(onGone);
      try {
        onGone();
      } catch (err) {
        this.log.error({ err }, 'The loss of a mailbox could not be handled.');
      }
    }
  }

  close(): void {
    for (const { timer } of this.replicas.values()) clearTimeout(timer);
    this.replicas.clear();
  }

  private follow(replica: string): Watched {
    const timer = setTimeout(() => this.check(replica, watched), CHECK_MS).unref();
    const watched: Watched = { boxes: new Map(), timer, answeredAt: performance.now() };
    this.replicas.set(replica, watched);
    return watched;
  }

  private async check(replica: string, watched: Watched): Promise<void> {
    const addresses = [...watched.boxes.keys()];
    if (addresses.length === 0) return void this.replicas.delete(replica);
    let missing: string[];
    try {
      missing = await this.missing(replica, addresses);
      watched.answeredAt = performance.now();
    } catch {
      // A reconnection to Redis, on either side, is not the end of a box.
      missing = performance.now() - watched.answeredAt >= RPC_TIMEOUT_MS ? addresses : [];
    }
    for (const address of missing) this.report(replica, address);
    if (this.replicas.has(replica)) watched.timer.refresh();
  }
}
