import { type Call, type Caller, ownCall, ownRequest } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { ListMethod } from '../protocol/methods.ts';
import { backoffMs } from '../runtime/backoff.ts';
import type { Cancellation } from '../runtime/cancellation.ts';
import type { Server } from '../upstream/server.ts';
import type { Catalog } from './catalog.ts';
import type { Changes } from './invalidation.ts';

/** Longer than a stdio server gets to download itself and start. */
const WAIT_MS = 180_000;
const FIRST_PAUSE_MS = 1000;

interface Missed {
  call: Call;
  method: ListMethod;
}

/**
 * Many hosts list once, and again only when told to. So a server that was too slow or away for a merged list is asked
 * again in the background, and hosts are told once it answers in time.
 */
export class Latecomers {
  /** The latest list that each server was left out of. */
  private readonly awaited = new Map<Server, Missed>();

  constructor(
    private readonly catalog: Catalog,
    private readonly changes: Changes,
    private readonly revocations: { matches(caller: Caller): boolean },
  ) {}

  /** A server's part of a merged list. */
  async list(server: Server, call: Call, method: ListMethod) {
    try {
      return await this.catalog.offered(server, call, method);
    } catch (error) {
      if (isAway(error)) this.expect(server, { call, method });
      throw error;
    }
  }

  private expect(server: Server, missed: Missed): void {
    const already = this.awaited.has(server);
    this.awaited.set(server, missed);
    if (already) return;
    server.retired
      .scope((cancellation) => this.waitFor(server, cancellation))
      .catch(() => {})
      .finally(() => this.awaited.delete(server));
  }

  private async waitFor(server: Server, cancellation: Cancellation): Promise<void> {
    const giveUpAt = performance.now() + WAIT_MS;
    for (let failures = 1; performance.now() < giveUpAt; failures++) {
      await cancellation.sleep(backoffMs(failures, FIRST_PAUSE_MS));
      const missed = this.awaited.get(server) as Missed;
      const again = this.repeat(missed, cancellation);
      try {
        await this.catalog.offered(server, again, missed.method);
        return await this.changes.reportReturn(server.name);
      } catch (error) {
        if (!isAway(error)) throw error;
      } finally {
        again.reservation.close();
      }
    }
  }

  /**
   * The very request that failed: were an easier one to count, hosts would be told over and over. Once its caller has
   * no access left, it is made in no one's name, since other hosts may be waiting too.
   */
  private repeat({ call, method }: Missed, cancellation: Cancellation): Call {
    const { request, caller, session } = call;
    const reservation = call.reservation.sibling();
    const lapsed = caller.expiresAt <= Date.now() || this.revocations.matches(caller);
    if (lapsed) return ownCall(ownRequest(method), reservation, cancellation);
    return { ...ownCall(request, reservation, cancellation), caller, session };
  }
}

function isAway(error: unknown): boolean {
  return error instanceof Fault && (error.kind === 'server_timeout' || error.kind === 'server_unreachable');
}
