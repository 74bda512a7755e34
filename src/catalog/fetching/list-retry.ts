import type { Bus, Topic } from '../../cluster/bus.ts';
import { type Call, type Caller, NOBODY } from '../../protocol/call.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { retry } from '../../runtime/retry.ts';
import type { Server } from '../../upstream/server.ts';
import { type Catalog, isOutage } from '../catalog.ts';
import { type CatalogMethod, DISCOVER } from '../snapshot.ts';

/** Longer than a stdio server gets to download itself and start. */
const GIVE_UP_MS = 180_000;
const PAUSE_MS = { first: 500, longest: 2000 };

interface Missed {
  readonly call: Call;
  readonly since: number;
}

/**
 * Many hosts list once, and again only when they are told to. So a server that was left out of a merged list is asked
 * again in the background, and hosts are told once it answers.
 */
export class ListRetry {
  /** Carries the name of a server that answers again. */
  readonly returns: Topic<string>;
  /** The latest request that each server was left out of. */
  private readonly missed = new Map<Server, Missed>();

  constructor(
    private readonly catalog: Catalog,
    private readonly revocations: { matches(caller: Caller): boolean },
    bus: Bus,
  ) {
    this.returns = bus.topic('server-returned');
  }

  /** `call` is a discovery or a list request, and `error` is why the server has no part in its answer. */
  leftOut(server: Server, call: Call, error: unknown): void {
    if (!isOutage(error)) return;
    const earlier = this.missed.get(server);
    this.missed.set(server, { call, since: earlier?.since ?? performance.now() });
    if (earlier) return;
    server.retired
      .scope(async (cancellation) => {
        await cancellation.sleep(PAUSE_MS.first);
        const options = { firstMs: PAUSE_MS.first, maxMs: PAUSE_MS.longest, giveUpMs: GIVE_UP_MS, when: isOutage };
        await retry(() => this.askAgain(server, cancellation), { cancellation, ...options });
        await this.returns.publish(server.name);
      })
      .catch(() => {})
      .finally(() => this.missed.delete(server));
  }

  /**
   * Repeats the very request that failed: were an easier one to count, hosts would be told over and over. Once its
   * caller has no access left, it is made in no one's name, since other hosts may be waiting too.
   */
  private async askAgain(server: Server, cancellation: Cancellation): Promise<void> {
    const { call, since } = this.missed.get(server) as Missed;
    const { request, caller } = call;
    const lapsed = caller.expiresAt <= Date.now() || this.revocations.matches(caller);
    const again = { ...call, cancellation, caller: lapsed ? NOBODY : caller };
    const need = { optional: true, maxAgeMs: performance.now() - since };
    const method = request.method as CatalogMethod;
    await (method === DISCOVER
      ? this.catalog.get(server, again, method, need)
      : this.catalog.offered(server, again, method, need));
  }
}
