import { randomInt } from 'node:crypto';
import { gone } from '../../../cluster/mailbox/rpc.ts';
import { Json } from '../../../json/json.ts';
import type { Call } from '../../../protocol/call.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import type { Receiver } from '../../connection/link.ts';
import type { PooledConnection } from '../../connection/pool.ts';
import { Expired } from '../../faults.ts';
import type { Address } from '../../transports/http/address.ts';
import { CookieJar } from '../../transports/http/cookie-jar.ts';
import type { LoadBalancer } from '../../transports/http/load-balancer.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { initializeSession } from '../session/handshake.ts';
import { Session } from '../session/session.ts';
import { commonKeyOf, type SessionKey } from '../session/session-key.ts';
import { SessionProvider } from '../session/session-provider.ts';
import { SessionClient } from './session-client.ts';
import { type SessionDetails, type SessionRecord, SessionRecords } from './session-records.ts';
import { SharedSession } from './shared-session.ts';
import { StreamableLink } from './streamable-link.ts';

/**
 * Replicas number their requests on one session without asking each other, so each starts somewhere else. The numbers
 * stay within 32 bits, for servers that read them so.
 */
const ID_SPACE = 2 ** 30;

/** Sessions over Streamable HTTP. The store says which is whose, and from then on each replica calls directly. */
export class HttpSessions extends SessionProvider {
  readonly records = new SessionRecords(this.context, this.leaseRegistry);

  constructor(
    context: UpstreamContext,
    private readonly addresses: LoadBalancer,
  ) {
    super(context, 'http');
  }

  async send(sessionKey: SessionKey, call: Call, mayOpen: boolean): Promise<Message> {
    const isHere = this.pool.opening(sessionKey.key) !== undefined;
    const found = isHere ? undefined : await this.records.find(sessionKey.key);
    if (!isHere && !found && !mayOpen) throw gone(true);
    return (
      await this.pool.open(sessionKey, call, (cancellation) => this.join(sessionKey, call, found, cancellation))
    ).send(call);
  }

  override listeningSince(key: string): number {
    const session = this.pool.get(key);
    return session instanceof Session ? (session.link as StreamableLink).listeningSince : Number.POSITIVE_INFINITY;
  }

  protected async open(
    sessionKey: SessionKey,
    call: Call,
    cancellation: Cancellation,
  ): Promise<Session<StreamableLink>> {
    const session = await this.addresses.use(false, (address) =>
      initializeSession(this.at(address, sessionKey, call), cancellation),
    );
    const { client } = session.link;
    this.sessionless = this.sessionless !== false && client.terms.id === undefined;
    // With no session at the server, a cookie would let it take several callers for one.
    if (sessionKey.shared && client.terms.id === undefined) client.cookies = undefined;
    return session;
  }

  private async join(
    sessionKey: SessionKey,
    call: Call,
    found: SessionRecord | undefined,
    cancellation: Cancellation,
  ): Promise<PooledConnection> {
    let opened: Session<StreamableLink> | undefined;
    const create = async () => {
      opened = this.takeOverCommon(sessionKey, call) ?? (await this.open(sessionKey, call, cancellation));
      opened.link.isNew = true;
      return detailsOf(opened);
    };
    try {
      const record = found ?? (await this.records.findOrCreate(sessionKey.key, cancellation, create));
      const session = opened ?? this.restore(record.details, sessionKey, call);
      const indexed = this.index(session, opened !== undefined);
      const shared = new SharedSession(session, record, this, async () => (await indexed)());
      await Promise.all([shared.settled, indexed]);
      if (!shared.ended.reason) return shared;
      await shared.close(true);
      throw new Expired(shared.ended.reason);
    } catch (error) {
      await opened?.close();
      throw error;
    }
  }

  /** The session that detection opened for this very call becomes the caller's own, which saves a second handshake. */
  private takeOverCommon(sessionKey: SessionKey, call: Call): Session<StreamableLink> | undefined {
    const common = this.pool.get(commonKeyOf(sessionKey.clientCapabilities));
    if (!(common instanceof Session) || !common.wasOpenedFor(call) || common.usage.busy + common.usage.wanted > 0)
      return undefined;
    const own = this.restore(detailsOf(common), sessionKey, call);
    common.link.leave(false);
    return own;
  }

  private restore(details: SessionDetails, sessionKey: SessionKey, call: Call): Session<StreamableLink> {
    const address = this.addresses.all.find(({ url }) => url.href === details.address) as Address;
    const session = this.at(address, sessionKey, call, details);
    if (details.terms.id !== undefined) this.sessionless = false;
    session.begin(Json.read(Buffer.from(details.handshake)));
    return session;
  }

  private at(address: Address, sessionKey: SessionKey, call: Call, details?: SessionDetails): Session<StreamableLink> {
    const { context } = this;
    const dial = (receiver: Receiver) => {
      const reservation = context.budget.reservation(sessionKey.owner);
      const cookies = new CookieJar(details?.cookies);
      const client = new SessionClient(address, details?.terms ?? {}, cookies, reservation, receiver, context);
      return new StreamableLink(client, receiver, context);
    };
    return this.session(dial, sessionKey, call, randomInt(ID_SPACE));
  }
}

function detailsOf({ link, handshake }: Session<StreamableLink>): SessionDetails {
  const { address, terms, cookies } = link.client;
  return { address: address.url.href, terms, cookies: cookies?.toJSON(), handshake: (handshake as Json).text };
}
