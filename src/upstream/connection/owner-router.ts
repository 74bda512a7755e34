import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { gone } from '../../cluster/mailbox/rpc.ts';
import type { StickyLease } from '../../cluster/sticky-lease.ts';
import type { Call } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { retry } from '../../runtime/retry.ts';
import { isGone } from '../faults.ts';
import type { LeaseRegistry } from './lease-registry.ts';
import type { Opener, Pool, PooledConnection, PoolKey } from './pool.ts';
import type { Relay } from './relay.ts';

/** Longer than the lease of a replica that died takes to run out. */
const TAKEOVER_MS = 15_000;
const IDLE_CHECK_MS = 25;

/** Peers that exist once among all replicas, such as a process. A call goes to the replica that holds its peer. */
export class OwnerRouter {
  /** With `max`, every server would set aside room for all of them at once. */
  private readonly addresses = new LRUCache<string, string>({ maxSize: 10_000, sizeCalculation: () => 1 });

  constructor(
    private readonly pool: Pool,
    private readonly claims: LeaseRegistry,
    private readonly relay: Relay,
    /** The program may be unable to run twice, so a successor waits until this one has stopped. */
    private readonly exclusive: boolean,
  ) {}

  /** Without an `opener`, it rejects with a fault that `isGone` unless the peer is open. */
  send(seat: PoolKey, call: Call, opener?: Opener): Promise<Message> {
    const when = (error: unknown) => {
      if (!opener || !isGone(error)) return false;
      call.record.queuedUntil = performance.now();
      return true;
    };
    const options = { cancellation: call.cancellation, firstMs: 10, maxMs: 500, giveUpMs: TAKEOVER_MS, when };
    return retry(() => this.sendToOwner(seat, call, opener), options);
  }

  private async sendToOwner(seat: PoolKey, call: Call, opener: Opener | undefined): Promise<Message> {
    const known = this.addresses.get(seat.key);
    const address = this.pool.opening(seat.key) ? undefined : (known ?? (await this.claims.holderOf(seat.key)));
    try {
      if (address === undefined) return await this.sendHere(seat, call, opener);
      this.addresses.set(seat.key, address);
      return await this.relay.send(address, call);
    } catch (error) {
      if (!isGone(error)) throw error;
      this.addresses.delete(seat.key);
      if (known === undefined) throw error;
      return this.sendToOwner(seat, call, opener);
    }
  }

  private async sendHere(seat: PoolKey, call: Call, opener: Opener | undefined): Promise<Message> {
    if (opener)
      return (await this.pool.open(seat, call, (cancellation) => this.hold(seat, opener, cancellation))).send(call);
    const opening = this.pool.opening(seat.key);
    if (!opening) throw gone(true);
    return (await call.cancellation.race(opening)).send(call);
  }

  private async hold(seat: PoolKey, opener: Opener, cancellation: Cancellation): Promise<PooledConnection> {
    let peer: PooledConnection | undefined;
    const onLost = () => (peer ? peer.close(true) : cancellation.cancel(gone(true)));
    // A replica whose call meets a failed opening tries for itself, and so learns the cause at first hand.
    const serve = async (call: Call) => {
      const opened = peer ?? (await this.pool.opening(seat.key)?.catch(() => undefined));
      if (!opened) throw gone(true);
      return opened.send(call);
    };
    const claim = await this.claims.take(seat.key, serve, { onLost, exclusive: this.exclusive });
    if (!claim) throw gone(true);
    try {
      const opened = await opener(cancellation);
      // Other replicas' calls might never pause, so they go to a successor while those that are running finish here.
      const handOver = () => void claim.release(this.exclusive ? closeWhenIdle(opened) : undefined);
      this.relay.leaving.on(handOver);
      opened.ended.on(() => {
        this.relay.leaving.off(handOver);
        claim.release(Promise.resolve().then(() => opened.close(true)));
      });
      peer = claimed(opened, claim);
      return peer;
    } catch (error) {
      await claim.release();
      throw error;
    }
  }
}

/** While its lease is in doubt another replica may have started afresh, so the peer takes no new call. */
function claimed(peer: PooledConnection, claim: StickyLease): PooledConnection {
  return {
    usage: peer.usage,
    ended: peer.ended,
    send: (call) => claim.confirm()?.then(() => peer.send(call)) ?? peer.send(call),
    close: (handOver) => peer.close(handOver),
  };
}

async function closeWhenIdle(peer: PooledConnection): Promise<void> {
  do await sleep(IDLE_CHECK_MS);
  while (peer.usage.busy > 0 && !peer.ended.reason);
  await peer.close(true);
}
