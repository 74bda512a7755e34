import { type Call, sideCall } from '../protocol/call.ts';
import { withTimeout } from '../runtime/timeout.ts';
import { Mismatch } from './faults.ts';
import type { Upstream } from './upstream.ts';

const PROBE_MS = 3000;
const RETRY_MS = 30_000;

export interface LegacySide extends Upstream {
  readonly issuesSessions: boolean;
}

/**
 * Finds out whether a modern server also issues legacy sessions. If it does, legacy hosts are given one, as they would
 * be without the gateway: such a server may offer sampling, elicitation or subscriptions only there.
 */
export class DualEra {
  /** `undefined` until a legacy host has called. */
  issuesSessions: boolean | undefined;
  private probeAt = 0;

  constructor(
    private readonly name: string,
    readonly legacy: LegacySide,
  ) {}

  get needsProbe(): boolean {
    return performance.now() >= this.probeAt;
  }

  /** The server has refused a call, so it may have been replaced. */
  invalidate(): void {
    this.probeAt = 0;
  }

  /** An outage or a refused credential shows nothing, so the previous answer stands for a while. */
  async probe(call: Call, discover: (probe: Call) => Promise<unknown>): Promise<void> {
    const probe = sideCall(call, 'server/discover');
    try {
      await withTimeout(this.name, PROBE_MS, (cancellation) => discover({ ...probe, cancellation }), call.cancellation);
      this.issuesSessions = this.legacy.issuesSessions;
      this.probeAt = Infinity;
    } catch (error) {
      if (call.cancellation.reason) throw error;
      if (error instanceof Mismatch) this.issuesSessions = false;
      this.probeAt = performance.now() + (error instanceof Mismatch ? Infinity : RETRY_MS);
    }
  }
}
