import { type Call, NOBODY } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { SESSION_ENDED } from '../protocol/methods.ts';
import type { CommonSession, Upstream, UpstreamContext } from '../upstream/upstream.ts';
import { challengeOf } from './challenge.ts';
import type { CredentialCache } from './credential-cache.ts';
import { isNotConnected } from './faults.ts';
import type { Credential } from './source.ts';

/** A transport whose calls carry a credential. A call whose token is refused is sent once more, with a new one. */
export class Credentialed implements Upstream {
  constructor(
    private readonly context: UpstreamContext,
    private readonly transport: Upstream,
    private readonly cache: CredentialCache,
  ) {}

  get identifiesCallers(): boolean {
    return this.cache.source.shows !== 'gateway';
  }

  get perCaller(): boolean {
    return this.identifiesCallers || this.transport.perCaller;
  }

  get detected(): Upstream['detected'] {
    return this.transport.detected;
  }

  commonSession(call: Call): CommonSession | undefined {
    return this.transport.commonSession?.(call);
  }

  send(call: Call): Promise<Message> {
    if (call.caller === NOBODY && this.cache.source.shows === 'account') return this.sendBare(call);
    const credential = this.cache.get(call.caller);
    if (!(credential instanceof Promise)) return this.sendWith(call, credential);
    return call.cancellation.race(credential).then((obtained) => this.sendWith(call, obtained), throwUnsent);
  }

  /**
   * A session's messages are offered to every server of its endpoint, so a credential is obtained only where the caller
   * has a session. What that session held is let go even when there is no credential to do it with.
   */
  async deliver(call: Call): Promise<void> {
    const { name, sessionIndex } = this.context;
    if (call.session !== undefined && !(await sessionIndex.has(name, call))) return this.transport.deliver(call);
    let credential: Credential | undefined;
    try {
      credential = await this.cache.get(call.caller);
    } catch (error) {
      if (call.request.method !== SESSION_ENDED) {
        if (isNotConnected(error)) return;
        throw error;
      }
    }
    await this.transport.deliver(carrying(call, credential));
  }

  idle(): Promise<void> {
    return this.transport.idle();
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  private sendWith(call: Call, credential: Credential): Promise<Message> {
    return this.attempt(call, credential).catch(async (error) => {
      const challenge = challengeOf(error);
      if (challenge?.status !== 401 && challenge?.error !== 'insufficient_scope') throw error;
      const next = await call.cancellation.race(this.cache.replace(call.caller, credential, challenge.status));
      if (next.token === credential.token) throw error;
      return this.attempt(call, next);
    });
  }

  private attempt(call: Call, credential: Credential): Promise<Message> {
    const sending = this.transport.send(carrying(call, credential));
    return this.cache.source.explain?.(sending, credential) ?? sending;
  }

  /** The gateway has no account of its own and borrows no one's, so it sees only what the server shows to anyone. */
  private async sendBare(call: Call): Promise<Message> {
    const { name, entry } = this.context;
    if (entry.command !== undefined)
      throw new Fault('not_connected', `The server "${name}" starts only with a person's own values.`);
    return this.transport.send(call).catch((error) => {
      if (!challengeOf(error)) throw error;
      throw new Fault('not_connected', `The server "${name}" is up, and answers only to a caller's own account.`);
    });
  }
}

/** Without a credential nothing was sent, whatever the reason was. */
function throwUnsent(error: unknown): never {
  throw error instanceof Fault ? new Fault(error.kind, error.message, { ...error.details, unsent: true }) : error;
}

/** A call with personal values may get a second credential from the server's `auth`. */
function carrying(call: Call, credential: Credential | undefined): Call {
  if (!credential) return call;
  const { headers, connection = call.connection } = credential;
  const all = call.credential ? { ...call.credential, ...headers } : headers;
  return { ...call, credential: all, connection };
}
