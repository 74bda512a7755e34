import { perCallerUses } from '../../../config/per-caller.ts';
import { type Call, NOBODY } from '../../../protocol/call.ts';
import type { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { LISTEN } from '../../../protocol/methods.ts';
import { LeaseRegistry } from '../../connection/lease-registry.ts';
import { OwnerRouter } from '../../connection/owner-router.ts';
import { Pool, type PoolKey } from '../../connection/pool.ts';
import { Relay } from '../../connection/relay.ts';
import { type Candidate, type Reconsider, retryMismatch } from '../../detection.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { ModernProcess } from './modern-process.ts';

/** What a server offers is asked of a process that belongs to no one, so that looking starts none for the caller. */
const BROWSING = new Set(['server/discover', 'tools/list', 'prompts/list', 'resources/templates/list']);

/**
 * A 2026-07-28 server over stdio. It keeps no sessions, so one process serves every caller and replica, unless its entry
 * gives it something of the caller's own.
 */
export class ModernStdio implements Candidate {
  readonly perCaller: boolean;
  readonly detected = { era: 'modern', transport: 'stdio' } as const;
  private readonly common: PoolKey;
  private readonly relay: Relay;
  private readonly pool: Pool;
  private readonly router: OwnerRouter;

  constructor(
    private readonly context: UpstreamContext,
    private readonly reconsider: Reconsider,
  ) {
    this.perCaller = !context.entry.shared && perCallerUses(context.entry).callerHome;
    this.common = { key: '', owner: NOBODY.key, idleMs: context.bounds.idleSession };
    this.relay = new Relay(context);
    this.pool = new Pool(context, 'process');
    const leases = new LeaseRegistry(context, this.relay, 'modern stdio');
    this.router = new OwnerRouter(this.pool, leases, this.relay, context.entry.shared);
  }

  send(call: Call): Promise<Message> {
    return (
      this.pool.get(this.keyOf(call).key)?.send(call) ??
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
    const key = this.keyOf(call);
    const owner = this.perCaller ? key.owner : undefined;
    return this.router.send(key, call, (cancellation) => ModernProcess.open(this.context, call, cancellation, owner));
  }

  private keyOf({ caller, request }: Call): PoolKey {
    if (!this.perCaller || BROWSING.has(request.method)) return this.common;
    const watchesListsOnly =
      request.method === LISTEN && !request.params?.get('notifications')?.get('resourceSubscriptions')?.items.length;
    return watchesListsOnly ? this.common : { ...this.common, key: caller.key, owner: caller.key };
  }
}
