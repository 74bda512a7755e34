import { type Call, NOBODY } from '../../../protocol/call.ts';
import type { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { LeaseRegistry } from '../../connection/lease-registry.ts';
import { OwnerRouter } from '../../connection/owner-router.ts';
import { Pool, type PoolKey } from '../../connection/pool.ts';
import { Relay } from '../../connection/relay.ts';
import { type Candidate, type Reconsider, retryMismatch } from '../../detection.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { ModernProcess } from './modern-process.ts';

/** A 2026-07-28 server over stdio. It keeps no sessions, so one process serves every caller and replica. */
export class ModernStdio implements Candidate {
  readonly perCaller = false;
  readonly detected = { era: 'modern', transport: 'stdio' } as const;
  private readonly seat: PoolKey;
  private readonly relay: Relay;
  private readonly pool: Pool;
  private readonly holders: OwnerRouter;

  constructor(
    private readonly context: UpstreamContext,
    private readonly reconsider: Reconsider,
  ) {
    this.seat = { key: '', owner: NOBODY.key, idleMs: context.bounds.idleSession };
    this.relay = new Relay(context);
    this.pool = new Pool(context, 'process');
    const claims = new LeaseRegistry(context, this.relay, 'modern stdio');
    this.holders = new OwnerRouter(this.pool, claims, this.relay, context.entry.shared);
  }

  send(call: Call): Promise<Message> {
    return (
      this.pool.get(this.seat.key)?.send(call) ??
      this.toHolder(call).catch((error) => retryMismatch(error, call, this.reconsider))
    );
  }

  /** What concerns a host's session means nothing to a server that has none. */
  async deliver(call: Call): Promise<void> {
    if (call.session === undefined) await this.toHolder(call);
  }

  giveUp(reason: Fault): void {
    this.pool.stopOpening(reason);
  }

  idle(): Promise<void> {
    return this.relay.idle();
  }

  close(): Promise<void> {
    return this.relay.close(() => this.pool.close());
  }

  private toHolder(call: Call): Promise<Message> {
    return this.holders.send(this.seat, call, (cancellation) => ModernProcess.open(this.context, call, cancellation));
  }
}
