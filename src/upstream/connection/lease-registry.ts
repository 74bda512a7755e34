import type { Topic } from '../../cluster/bus.ts';
import { StickyLease, type StickyLeaseOptions } from '../../cluster/sticky-lease.ts';
import { fingerprint } from '../server.ts';
import type { UpstreamContext } from '../upstream.ts';
import type { Handler, Relay } from './relay.ts';

/** The leases on one server's processes and sessions. Each has an address of its own, so no call reaches a former holder. */
export class LeaseRegistry {
  private readonly scope: string;

  constructor(
    private readonly context: UpstreamContext,
    private readonly relay: Relay,
    kind: string,
  ) {
    // Paths start from the config file's folder, which need not be the same on every replica.
    const entry = { ...context.entry, cwd: undefined, tls: undefined };
    this.scope = `${fingerprint(context.name, entry)} ${kind}`;
  }

  /** The name of `key` in the store. It changes with the server's entry. */
  nameOf(key: string): string {
    return `server:${this.context.name}:${this.context.state.keys.digest(this.scope, key)}`;
  }

  /** Reaches whichever replicas wait for something to happen to `key`. It may be lost, so they also keep a timer. */
  signal(key: string): Topic<void> {
    return this.context.state.bus.topic(this.nameOf(key));
  }

  async holderOf(key: string): Promise<string | undefined> {
    return (await this.context.state.leases.holder(this.nameOf(key)))?.address;
  }

  /** `undefined` when another replica has it. */
  async take(key: string, handler: Handler, options: StickyLeaseOptions): Promise<StickyLease | undefined> {
    const box = this.relay.open(handler);
    const lease = new StickyLease(this.context.state.leases, this.nameOf(key), box, options);
    let taken = false;
    try {
      taken = await lease.acquire();
    } finally {
      if (!taken) box.close();
    }
    return taken ? lease : undefined;
  }

  /** For a holder that cannot be reached, where a second one for a while does no harm. */
  evict(key: string, address: string): Promise<void> {
    return this.context.state.leases.evict(this.nameOf(key), address);
  }
}
