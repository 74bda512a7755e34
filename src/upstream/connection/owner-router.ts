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

/** Sends each call to the one replica that holds its process or socket, and opens it here if none does. */
export class OwnerRouter {
  /** With `max`, every server would set aside room for all of them at once. */
  private readonly addresses = new LRUCache<string, string>({ maxSize: 10_000, sizeCalculation: () => 1 });

  constructor(
    private readonly pool: Pool,
    private readonly leases: LeaseRegistry,
    private readonly relay: Relay,
    /** The program may be unable to run twice, so a successor waits until this one has stopped. */
    private readonly exclusive: boolean,
  ) {}

  /** Without an `opener`, it rejects with a fault that `isGone` unless the connection is open. */
  send(poolKey: PoolKey, call: Call, opener?: Opener): Promise<Message> {
    const when = (error: unknown) => {
      if (!opener || !isGone(error)) return false;
      call.record.queuedUntil = performance.now();
      return true;
    };
    const options = { cancellation: call.cancellation, firstMs: 10, maxMs: 500, giveUpMs: TAKEOVER_MS, when };
    return retry(() => this.sendToOwner(poolKey, call, opener), options);
  }

  private async sendToOwner(poolKey: PoolKey, call: Call, opener: Opener | undefined): Promise<Message> {
    const known = this.addresses.get(poolKey.key);
    const address = this.pool.opening(poolKey.key) ? undefined : (known ?? (await this.leases.holderOf(poolKey.key)));
    try {
      if (address === undefined) return await this.sendHere(poolKey, call, opener);
      this.addresses.set(poolKey.key, address);
      return await this.relay.send(address, call);
    } catch (error) {
      if (!isGone(error)) throw error;
      this.addresses.delete(poolKey.key);
      if (known === undefined) throw error;
      return this.sendToOwner(poolKey, call, opener);
    }
  }

  private async sendHere(poolKey: PoolKey, call: Call, opener: Opener | undefined): Promise<Message> {
    if (opener)
      return (await this.pool.open(poolKey, call, (cancellation) => this.hold(poolKey, opener, cancellation))).send(
        call,
      );
    const opening = this.pool.opening(poolKey.key);
    if (!opening) throw gone(true);
    return (await call.cancellation.race(opening)).send(call);
  }

  private async hold(poolKey: PoolKey, opener: Opener, cancellation: Cancellation): Promise<PooledConnection> {
    let connection: PooledConnection | undefined;
    const onLost = () => (connection ? connection.close(true) : cancellation.cancel(gone(true)));
    // A replica whose call meets a failed opening tries for itself, and so gets the real error.
    const serve = async (call: Call) => {
      const opened = connection ?? (await this.pool.opening(poolKey.key)?.catch(() => undefined));
      if (!opened) throw gone(true);
      return opened.send(call);
    };
    const lease = await this.leases.take(poolKey.key, serve, { onLost, exclusive: this.exclusive });
    if (!lease) throw gone(true);
    try {
      const opened = await opener(cancellation);
      // Other replicas' calls might never pause, so they go to a successor while those that are running finish here.
      const handOver = () => void lease.release(this.exclusive ? closeWhenIdle(opened) : undefined);
      this.relay.leaving.on(handOver);
      opened.ended.on(() => {
        this.relay.leaving.off(handOver);
        lease.release(Promise.resolve().then(() => opened.close(true)));
      });
      connection = leased(opened, lease);
      return connection;
    } catch (error) {
      await lease.release();
      throw error;
    }
  }
}

/** While its lease is in doubt another replica may have opened its own, so this one takes no new call. */
function leased(connection: PooledConnection, lease: StickyLease): PooledConnection {
  return {
    usage: connection.usage,
    ended: connection.ended,
    send: (call) => lease.confirm()?.then(() => connection.send(call)) ?? connection.send(call),
    close: (handOver) => connection.close(handOver),
  };
}

async function closeWhenIdle(connection: PooledConnection): Promise<void> {
  do await sleep(IDLE_CHECK_MS);
  while (connection.usage.busy > 0 && !connection.ended.reason);
  await connection.close(true);
}
