import { type Call, ownCall } from '../../../protocol/call.ts';
import { Message } from '../../../protocol/message.ts';
import { SESSION_ENDED } from '../../../protocol/methods.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { LeaseRegistry } from '../../connection/lease-registry.ts';
import type { Dial, Link } from '../../connection/link.ts';
import { Pool, type PooledConnection } from '../../connection/pool.ts';
import { Relay } from '../../connection/relay.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { ParkedCalls } from '../calls/parked-calls.ts';
import { Session } from './session.ts';
import type { SessionKey } from './session-key.ts';

export type Transport = 'http' | 'sse' | 'stdio';

/** The sessions with one legacy server. A transport says how one is opened, and how other replicas reach it. */
export abstract class SessionProvider {
  readonly relay: Relay;
  readonly pool: Pool;
  readonly leaseRegistry: LeaseRegistry;
  readonly parking: ParkedCalls;
  /** No handshake has given a session, so there is nothing to keep apart. Unknown before the first. */
  sessionless: boolean | undefined;

  constructor(
    readonly context: UpstreamContext,
    readonly transport: Transport,
  ) {
    this.relay = new Relay(context);
    this.pool = new Pool(context, transport === 'stdio' ? 'process' : 'session');
    this.leaseRegistry = new LeaseRegistry(context, this.relay, `legacy ${transport}`);
    this.parking = new ParkedCalls(context, this.relay, this.leaseRegistry);
  }

  /** Sends to the one session that all replicas know for the key. Rejects with an `isGone` fault if there is none. */
  abstract send(sessionKey: SessionKey, call: Call, mayOpen: boolean): Promise<Message>;

  /** A session that only this replica uses, and that needs no store. */
  openLocally(sessionKey: SessionKey, call: Call): Promise<PooledConnection> {
    return this.pool.open(sessionKey, call, (cancellation) => this.open(sessionKey, call, cancellation));
  }

  /** Ends a caller's sessions as their host would, so that no replica goes on with them. */
  async release(caller: string, exceptConnection?: string): Promise<void> {
    const end = ownCall(Message.notification(SESSION_ENDED), this.context.budget.reservation(caller));
    await Promise.allSettled(
      this.pool.ownedBy(caller, exceptConnection).map(async (opening) => (await opening).send(end)),
    );
  }

  /** Since when this replica has been receiving what a session's server sends between calls. `Infinity` if it is not. */
  listeningSince(key: string): number {
    return this.pool.get(key) ? 0 : Number.POSITIVE_INFINITY;
  }

  /** Enters a caller's session in the index, and returns the function that takes it out when it is over. */
  protected async index(session: Session, isNew: boolean): Promise<() => Promise<void>> {
    const { name: server, sessionIndex } = this.context;
    const { owner: caller, hostSession = '', key, shared } = session.sessionKey;
    if (shared) return async () => {};
    const name = { server, caller, hostSession, key };
    session.ended.on(sessionIndex.track(name));
    await sessionIndex.add(name, isNew);
    return () => sessionIndex.remove(name);
  }

  async close(): Promise<void> {
    this.parking.close();
    await this.relay.close(() => this.pool.close());
  }

  protected abstract open(sessionKey: SessionKey, call: Call, cancellation: Cancellation): Promise<Session>;

  protected session<L extends Link>(dial: Dial<L>, sessionKey: SessionKey, call: Call, firstId?: number): Session<L> {
    const session = new Session(dial, sessionKey, this.context, this.parking, firstId);
    session.multiplexer.credential = call.credential;
    return session;
  }
}
