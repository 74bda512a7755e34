import { gone } from '../../cluster/mailbox/rpc.ts';
import type { Json } from '../../json/json.ts';
import { type Call, NOBODY } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { CANCELLED, INITIALIZED, isListMethod, LISTEN, PROGRESS, REMOVED_METHODS } from '../../protocol/methods.ts';
import { OWN_REQUEST_MS, withTimeout } from '../../runtime/timeout.ts';
import { type Candidate, type Reconsider, retryMismatch } from '../detection.ts';
import { Expired, isGone, NothingToWatch } from '../faults.ts';
import type { CommonSession } from '../upstream.ts';
import { acknowledge, watchedUris } from './session/listeners.ts';
import { SessionKeys } from './session/session-key.ts';
import type { SessionProvider } from './session/session-provider.ts';
import { AFTER_VISIT, refusalToVisit } from './translation.ts';

const UPGRADE_CHECK_MS = 60_000;
/** The gateway owns the handshake, and the tokens that progress would name. */
const NOT_A_HOSTS_TO_SEND = [PROGRESS, INITIALIZED];

/** A legacy server as an `Upstream`. It chooses the session for each call. */
export class LegacyServer implements Candidate {
  readonly detected: Candidate['detected'];
  private readonly sessionKeys: SessionKeys;
  /** From the latest discovery. */
  private capabilities: Json | undefined;
  private checkedAt: number | undefined;

  constructor(
    private readonly sessions: SessionProvider,
    private readonly reconsider: Reconsider,
  ) {
    this.detected = { era: 'legacy', transport: sessions.transport };
    this.sessionKeys = new SessionKeys(sessions.context, sessions.transport === 'stdio');
  }

  get perCaller(): boolean {
    return !this.sessionKeys.forAll && !this.isStateless;
  }

  get issuesSessions(): boolean {
    return this.sessions.sessionless === false;
  }

  commonSession(call: Call): CommonSession {
    const { key } = this.sessionKeys.forAll ?? this.sessionKeys.common(call);
    return { key, listeningSince: this.sessions.listeningSince(key) };
  }

  /** A process or a socket cannot be handed to a caller later, so detection opens the one that the call will use. */
  probe(probe: Call, { request }: Call): Promise<Message> {
    const opensOwn =
      request.isRequest && ![LISTEN, 'server/discover'].includes(request.method) && !isListMethod(request.method);
    return opensOwn && this.sessions.transport !== 'http' ? this.toOwn(probe) : this.send(probe);
  }

  send(call: Call): Promise<Message> {
    const { request } = call;
    const state = request.params?.get('requestState');
    if (state && state.string !== AFTER_VISIT) return this.sessions.parking.resume(state.string, call);
    const refusal = state && refusalToVisit(request);
    if (refusal) return Promise.resolve(refusal);
    return this.route(call).catch((error) => retryMismatch(error, call, this.reconsider));
  }

  async deliver(call: Call): Promise<void> {
    const { method, isResponse } = call.request;
    if (isResponse) return this.sessions.parking.deliver(call);
    if (method === CANCELLED) return this.sessions.parking.withdraw(call);
    if (!this.perCaller || NOT_A_HOSTS_TO_SEND.includes(method)) return;
    await this.ifOpen(call, call.session === undefined ? undefined : this.sessionKeys.ofHostSession(call));
  }

  release(caller: string, exceptConnection?: string): void {
    this.sessions.release(caller, exceptConnection);
  }

  giveUp(reason: Fault): void {
    this.sessions.pool.stopOpening(reason);
  }

  idle(): Promise<void> {
    return this.sessions.relay.idle();
  }

  close(): Promise<void> {
    return this.sessions.close();
  }

  private get isStateless(): boolean {
    return this.sessions.sessionless === true && this.sessionKeys.anonymous && !this.sessionKeys.forAll;
  }

  private route(call: Call): Promise<Message> {
    const { method } = call.request;
    if (method === 'server/discover') return this.discover(call);
    if (isListMethod(method)) return this.sendListing(call).finally(() => this.lookForUpgrade(call));
    if (method === LISTEN && this.perCaller && watchedUris(call).length === 0) return this.listenForLists(call);
    if (isSessionMethod(method)) {
      return Promise.reject(
        new Fault('unknown_method', `A server of an earlier revision cannot be asked for ${method}.`),
      );
    }
    return this.isStateless ? this.toStateless(call) : this.toOwn(call);
  }

  private toOwn(call: Call): Promise<Message> {
    const sessionKey = this.sessionKeys.own(call);
    return this.sessions.pool.get(sessionKey.key)?.send(call) ?? this.sessions.send(sessionKey, call, true);
  }

  private async toCommon(call: Call): Promise<Message> {
    return (await this.sessions.openLocally(this.sessionKeys.common(call), call)).send(call);
  }

  /** A new handshake may show that the server keeps sessions after all, and then callers must not share one. */
  private toStateless(call: Call): Promise<Message> {
    const sessionKey = this.sessionKeys.common(call);
    return (
      this.sessions.pool.get(sessionKey.key)?.send(call) ??
      this.sessions
        .openLocally(sessionKey, call)
        .then((common) => (this.isStateless ? common.send(call) : this.toOwn(call)))
    );
  }

  /** `undefined` when the caller has no session, or when that cannot be known because the store is unavailable. */
  private async ifOpen(call: Call, sessionKey = this.sessionKeys.own(call)): Promise<Message | undefined> {
    const { sessions } = this;
    if (!sessions.pool.opening(sessionKey.key) && !sessions.context.state.store.reachable) return undefined;
    return sessions.send(sessionKey, call, false).catch((error) => (isGone(error) ? undefined : Promise.reject(error)));
  }

  /** Sends a list or a discovery. It opens no session for the caller, unless the answer may depend on who asks. */
  private async sendListing(call: Call): Promise<Message> {
    if (this.sessionKeys.forAll || !this.sessionKeys.anonymous) return this.toOwn(call);
    if (this.isStateless || call.caller === NOBODY) return this.toCommon(call);
    const own = await this.ifOpen(call).catch((error) =>
      error.kind === 'unavailable' ? undefined : Promise.reject(error),
    );
    return own ?? this.toCommon(call);
  }

  /** Detection relies on this, so it is retried past a restart that ended both the caller's session and the common one. */
  private async discover(call: Call): Promise<Message> {
    const again = (error: unknown) => (error instanceof Expired ? this.sendListing(call) : Promise.reject(error));
    const response = await this.sendListing(call).catch(again).catch(again);
    this.capabilities = response.result?.get('capabilities');
    return response;
  }

  /**
   * A server that has learned 2026-07-28 may go on taking legacy calls, so no failure would show it. A stdio server is
   * not asked, since that takes a second process.
   */
  private lookForUpgrade(call: Call): void {
    const { context, transport } = this.sessions;
    const now = performance.now();
    this.checkedAt ??= now;
    if (transport === 'stdio' || now - this.checkedAt < Math.min(UPGRADE_CHECK_MS, context.bounds.idleSession)) return;
    this.checkedAt = now;
    const reservation = call.reservation.sibling();
    withTimeout(context.name, OWN_REQUEST_MS, (cancellation) => this.reconsider({ ...call, cancellation, reservation }))
      .catch(() => {})
      .finally(() => reservation.close());
  }

  /** Opens no session for a caller. The gateway's own watch, which is in no one's name, listens in the common one. */
  private async listenForLists(call: Call): Promise<Message> {
    const { sessions, sessionKeys } = this;
    const { name, state } = sessions.context;
    if (call.caller === NOBODY) {
      // A subscription is no reason to close someone else's session.
      if (sessions.pool.hasRoomFor(sessionKeys.common(call))) return this.toCommon(call);
      throw new Fault('server_busy', `The server "${name}" has no room for another session.`, { unsent: true });
    }
    const own = await this.ifOpen(call);
    if (own) return own;
    acknowledge(call, this.capabilities);
    throw state.store.reachable ? new NothingToWatch(name) : gone(false);
  }
}

/** 2025 tasks are not offered, and the rest would change a session without the gateway knowing. */
function isSessionMethod(method: string): boolean {
  return method.startsWith('tasks/') || method.startsWith('portico/') || REMOVED_METHODS.has(method);
}
