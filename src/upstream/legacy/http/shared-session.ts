import { gone } from '../../../cluster/mailbox/rpc.ts';
import type { Call } from '../../../protocol/call.ts';
import type { Message } from '../../../protocol/message.ts';
import { LISTEN, SESSION_ENDED } from '../../../protocol/methods.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import { digest } from '../../../runtime/digest.ts';
import { keepRunning } from '../../../runtime/retry.ts';
import { waitAtMost } from '../../../runtime/timeout.ts';
import type { LeaseRegistry } from '../../connection/lease-registry.ts';
import type { Pool, PooledConnection, Usage } from '../../connection/pool.ts';
import type { Relay } from '../../connection/relay.ts';
import { withReplacementNotice } from '../../connection/replacement-notice.ts';
import type { Session } from '../session/session.ts';
import type { SessionRecord, SessionRecords } from './session-records.ts';
import { StreamFollower } from './stream-follower.ts';
import { StreamHolder } from './stream-holder.ts';
import type { StreamableLink } from './streamable-link.ts';

const SETTLING_MS = 1500;
/** The more sessions a replica has, the longer their leases, so that renewing them costs the store about the same. */
const LEASE_MS = { shortest: 10_000, perSession: 100, longest: 300_000 };

export interface SharedSessionParts {
  readonly leaseRegistry: LeaseRegistry;
  readonly relay: Relay;
  readonly records: SessionRecords;
  readonly pool: Pool;
}

/**
 * One replica's part in a Streamable HTTP session. Every replica calls the server directly. One of them holds the
 * GET stream, serves the subscriptions and ends the session when it is idle. The others follow it, and take over if
 * it goes.
 */
export class SharedSession implements PooledConnection {
  /** Resolves once this replica holds or follows, so that nothing the server says to the first call is missed. */
  readonly settled: Promise<void>;
  /** It has neither role while the store is unavailable, or just after a holder has gone. Calls go on all the same. */
  private holder: StreamHolder | undefined;
  private follower: StreamFollower | undefined;
  private readonly leaving = new Cancellation();
  private left: Promise<unknown> | undefined;
  private over = false;
  private readonly call: PooledConnection['send'];

  constructor(
    private readonly session: Session<StreamableLink>,
    private readonly record: SessionRecord,
    private readonly parts: SharedSessionParts,
    private readonly removeFromIndex: () => Promise<void>,
  ) {
    const call = (each: Call) => (this.follower ?? session).send(each);
    const isStateless = record.details.terms.id === undefined;
    this.call = isStateless
      ? call
      : withReplacementNotice(session.context, record.key, digest(record.sealed, 12), call);
    session.unsolicited.onWaiting = (message) => this.holder?.announceQueued(message);
    session.onNotification = (notification) => (this.holder ?? this.follower)?.onNotification(notification);
    session.onResumed = () => this.follower?.collectForOpenCalls();
    session.ended.on(() => this.leave(false));
    this.settled = waitAtMost(new Promise<void>((resolve) => this.holdOrFollowUntilLeft(resolve)), SETTLING_MS);
  }

  get usage(): Usage {
    return this.session.usage;
  }

  get ended(): Cancellation {
    return this.session.ended;
  }

  send(call: Call): Promise<Message> {
    const { method } = call.request;
    if (method === SESSION_ENDED) return this.end(call);
    if (method === LISTEN && !this.holder) return this.follower?.forward(call) ?? Promise.reject(gone(false));
    return this.call(call);
  }

  /** If another replica has calls in flight, it takes the session over, since ending it would break them. */
  async close(handOver: boolean): Promise<void> {
    const { holder, usage } = this;
    if (!holder || handOver) return this.leave(false);
    if (holder.isFollowed) {
      usage.busy++;
      await holder.dismiss();
      usage.busy--;
    }
    await this.leave(!holder.isFollowed && usage.busy === 0);
  }

  private async end(call: Call): Promise<Message> {
    const passedOn = await this.follower?.forward(call).catch(() => undefined);
    await this.leave(!passedOn);
    return call.request;
  }

  private async leave(endSession: boolean): Promise<void> {
    if (!this.leaving.reason) {
      const { link } = this.session;
      this.over = endSession || link.expired;
      this.leaving.cancel(gone(false));
      const forgotten = this.over && this.parts.records.remove(this.record, this.removeFromIndex());
      this.left = Promise.all([forgotten, link.leave(endSession)]);
    }
    await this.left;
  }

  private async holdOrFollowUntilLeft(onSettled: () => void): Promise<void> {
    const when = (_: unknown, failures: number) => {
      if (failures > 1) onSettled();
      return true;
    };
    const options = { cancellation: this.leaving, firstMs: 20, maxMs: 1000, stableMs: SETTLING_MS, when };
    await keepRunning(() => this.leaving.scope((term) => this.holdOrFollow(term, onSettled)), options);
    onSettled();
  }

  private async holdOrFollow(term: Cancellation, onSettled: () => void): Promise<void> {
    const { session, record } = this;
    const { leaseRegistry, records, pool } = this.parts;
    const holder = new StreamHolder(session, term, () => this.over);
    const resign = () => term.cancel(gone(false));
    const renew = async () => (await records.renew(record).catch(() => true)) || this.leave(true);
    const leaseMs = Math.min(Math.max(pool.size * LEASE_MS.perSession, LEASE_MS.shortest), LEASE_MS.longest);
    const terms = { leaseMs, onLost: resign, onRegained: renew };
    const claim = await leaseRegistry.take(record.sealed, (call) => holder.serve(call) ?? this.send(call), terms);
    if (!claim) return this.follow(term, onSettled);
    try {
      if (term.reason) return;
      this.holder = holder;
      session.link.openStream().then(onSettled);
      while (await renew()) await term.sleep(records.lifetimeMs / 3);
    } finally {
      this.holder = undefined;
      session.link.closeStream();
      session.listeners.endAll(gone(false));
      resign();
      await claim.release();
    }
  }

  private async follow(term: Cancellation, onSettled: () => void): Promise<void> {
    const address = await this.parts.leaseRegistry.holderOf(this.record.sealed);
    if (!address) return;
    const follower = new StreamFollower(this.session, this.parts.relay, address);
    const onFollowing = () => {
      this.follower = follower;
      onSettled();
    };
    try {
      await follower.follow(term, onFollowing, () => this.usage.busy === 0 && this.leave(false));
      await this.leave(false);
    } catch {
      // The holder never answered, and its lease may last minutes more, so it is evicted.
      if (!this.follower && !term.reason) await this.parts.leaseRegistry.evict(this.record.sealed, address);
    } finally {
      this.follower = undefined;
    }
  }
}
