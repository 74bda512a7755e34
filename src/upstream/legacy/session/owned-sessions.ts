import type { Call } from '../../../protocol/call.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { randomId } from '../../../state/keys.ts';
import type { Dial } from '../../connection/link.ts';
import { OwnerRouter } from '../../connection/owner-router.ts';
import type { PooledConnection } from '../../connection/pool.ts';
import { withReplacementNotice } from '../../connection/replacement-notice.ts';
import type { Address } from '../../transports/http/address.ts';
import type { LoadBalancer } from '../../transports/http/load-balancer.ts';
import { contextFor } from '../../transports/stdio/launch.ts';
import { StdioLink } from '../../transports/stdio/stdio-link.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { SseLink } from '../http/sse-link.ts';
import { initializeSession } from './handshake.ts';
import type { Session } from './session.ts';
import type { SessionKey } from './session-key.ts';
import { SessionProvider } from './session-provider.ts';

/** Sessions that are a process or an SSE socket. One replica holds each, and the others relay to it. */
export class OwnedSessions extends SessionProvider {
  private readonly holders = new OwnerRouter(this.pool, this.leaseRegistry, this.relay, this.context.entry.shared);

  /** A stdio server has no `addresses`. */
  constructor(
    context: UpstreamContext,
    private readonly addresses?: LoadBalancer,
  ) {
    super(context, addresses ? 'sse' : 'stdio');
  }

  send(sessionKey: SessionKey, call: Call, mayOpen: boolean): Promise<Message> {
    const opener = async (cancellation: Cancellation): Promise<PooledConnection> => {
      const session = await this.open(sessionKey, call, cancellation);
      session.ended.on(await this.index(session, true));
      const send = withReplacementNotice(this.context, sessionKey.key, randomId(), (each) => session.send(each));
      return { usage: session.usage, ended: session.ended, send, close: () => session.close() };
    };
    return this.holders.send(sessionKey, call, mayOpen ? opener : undefined);
  }

  protected open(sessionKey: SessionKey, call: Call, cancellation: Cancellation): Promise<Session> {
    const { context, addresses } = this;
    const over = (dial: Dial) => initializeSession(this.session(dial, sessionKey, call), cancellation);
    const overSse = (address: Address) => over((receiver) => new SseLink(receiver, address, sessionKey.owner, context));
    const overStdio = () =>
      over((receiver) => new StdioLink(receiver, sessionKey.owner, contextFor(context, call), context.entry.shared));
    return addresses?.use(false, overSse) ?? overStdio();
  }
}
