import { perCallerUses } from '../../../config/per-caller.ts';
import { type Call, NOBODY } from '../../../protocol/call.ts';
import type { Fault } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { ACKNOWLEDGED, isListMethod, LISTEN } from '../../../protocol/methods.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { randomId } from '../../../state/keys.ts';
import { LeaseRegistry } from '../../connection/lease-registry.ts';
import { OwnerRouter } from '../../connection/owner-router.ts';
import { Pool, type PoolKey } from '../../connection/pool.ts';
import { Relay } from '../../connection/relay.ts';
import { type Candidate, type Reconsider, retryMismatch } from '../../detection.ts';
import { isGone, NothingToWatch } from '../../faults.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { contextFor, setsHome } from './launch.ts';
import { ModernProcess, watchesListsOnly } from './modern-process.ts';

/**
 * A 2026-07-28 server over stdio. It keeps no sessions, but it was written for one person and may keep their files, so
 * each caller has a process of their own. With `shared`, or one `HOME` for all, one process serves everyone.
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
    const { callerHome, personal } = perCallerUses(context.entry);
    this.perCaller = !context.entry.shared && (!setsHome(context.entry) || callerHome || personal.length > 0);
    this.common = { key: '', owner: NOBODY.key, idleMs: context.bounds.idleSession };
    this.relay = new Relay(context);
    this.pool = new Pool(context, 'process');
    const leases = new LeaseRegistry(context, this.relay, 'modern stdio');
    this.router = new OwnerRouter(this.pool, leases, this.relay, context.entry.shared);
  }

  send(call: Call): Promise<Message> {
    const key = this.keyOf(call);
    const open = this.pool.get(key.key);
    if (open) return open.send(call);
    const sent = key !== this.common && isBrowsing(call.request) ? this.browse(call) : this.toHolder(call);
    return sent.catch((error) => retryMismatch(error, call, this.reconsider));
  }

  /** What concerns a host's session means nothing to a server that has none. */
  async deliver(call: Call): Promise<void> {
    if (call.session === undefined) await this.toHolder(call);
  }

  release(caller: string, exceptConnection?: string): void {
    for (const opening of this.pool.ownedBy(caller, exceptConnection))
      opening.then((process) => process.close(false)).catch(() => {});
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

  private toHolder(call: Call, key = this.keyOf(call)): Promise<Message> {
    return this.router.send(key, call, (cancellation) => this.open(key, call, cancellation));
  }

  /**
   * Looking starts no process for a caller. One who has none is answered by the process that belongs to no one,
   * unless the program needs personal values.
   */
  private async browse(call: Call): Promise<Message> {
    try {
      return await this.router.send(this.keyOf(call), call);
    } catch (error) {
      if (!isGone(error)) throw error;
      if (call.request.method !== LISTEN)
        return this.toHolder(call, this.context.identifiesCallers ? undefined : this.common);
      // The shared watch has all that there is to hear.
      call.notify(Message.notification(ACKNOWLEDGED, { notifications: {} }));
      throw new NothingToWatch(this.context.name);
    }
  }

  /** A caller's process is indexed as a session is, so that their lists and their changes come from it. */
  private async open({ owner }: PoolKey, call: Call, cancellation: Cancellation): Promise<ModernProcess> {
    const { name: server, sessionIndex } = this.context;
    const process = await ModernProcess.open(
      contextFor(this.context, call),
      call,
      cancellation,
      this.perCaller ? owner : undefined,
    );
    if (owner === NOBODY.key) return process;
    const name = { server, caller: owner, hostSession: '', key: randomId() };
    process.ended.on(sessionIndex.track(name));
    await sessionIndex.add(name, true);
    process.ended.on(() => void sessionIndex.remove(name));
    return process;
  }

  private keyOf({ caller: { key: owner }, connection }: Call): PoolKey {
    if (!this.perCaller || owner === NOBODY.key) return this.common;
    return { ...this.common, key: connection ? `${owner} ${connection}` : owner, owner, connection };
  }
}

function isBrowsing(request: Message): boolean {
  return request.method === 'server/discover' || isListMethod(request.method) || watchesListsOnly(request);
}
