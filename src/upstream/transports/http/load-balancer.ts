import { Fault } from '../../../protocol/errors.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { Address } from './address.ts';

/** Each request earns a fifth of a retry, so retries cannot multiply the load on a server that is struggling. */
const RETRY_SHARE = 0.2;
const MAX_SAVED_RETRIES = 10;

/** The addresses of one server: takes turns among the healthy ones, and fails over when that is safe. */
export class LoadBalancer {
  readonly all: readonly Address[];
  private turn = 0;
  private retries = MAX_SAVED_RETRIES;

  constructor(context: UpstreamContext) {
    this.all = (context.entry.url ?? []).map((url) => new Address(url, context));
  }

  /**
   * Runs `attempt` on an address. A request that never left goes on to the other addresses. One that may have
   * arrived is sent again only if it is `repeatable`, once, and within the retry budget.
   */
  async use<T>(repeatable: boolean, attempt: (address: Address) => Promise<T>): Promise<T> {
    this.retries = Math.min(this.retries + RETRY_SHARE, MAX_SAVED_RETRIES);
    let mayRepeat = repeatable;
    let failed: Address | undefined;
    for (let untried = this.all.length - 1; ; untried--) {
      const address = this.next(failed);
      try {
        const result = await attempt(address);
        address.health.succeeded();
        return result;
      } catch (error) {
        if (!(error instanceof Fault) || error.kind !== 'server_unreachable') throw error;
        failed = address;
        address.health.failed(error.message, true);
        if (error.details.unsent && untried > 0) continue;
        if (error.details.unsent || !mayRepeat || this.retries < 1) throw error;
        mayRepeat = false;
        this.retries--;
      }
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((address) => address.close()));
  }

  private next(failed: Address | undefined): Address {
    const { all } = this;
    for (let i = 0; i < all.length; i++) {
      this.turn = (this.turn + 1) % all.length;
      const address = all[this.turn] as Address;
      if (address !== failed && address.health.admit()) return address;
    }
    // None is known to be up, so each gets its chance in order.
    return all[((failed ? all.indexOf(failed) : this.turn) + 1) % all.length] as Address;
  }
}
