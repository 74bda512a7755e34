import { StickyLease } from '../../../cluster/sticky-lease.ts';
import type { Pipeline } from '../../../gateway/pipeline/pipeline.ts';
import type { Json } from '../../../json/json.ts';
import { Fault, type FaultKind, StreamsFull } from '../../../protocol/errors.ts';
import { Message } from '../../../protocol/message.ts';
import { listChangesIn, RESOURCE_UPDATED } from '../../../protocol/methods.ts';
import { backoffMs } from '../../../runtime/backoff.ts';
import { SerialQueue } from '../../../runtime/serial-queue.ts';
import type { State } from '../../../state/state.ts';
import type { Exchange } from '../../http/exchange.ts';
import type { HostSession } from '../session/session.ts';
import type { SessionCache } from '../session/session-cache.ts';
import { prepareReconnection } from './reconnection.ts';
import { StreamSubscription } from './stream-subscription.ts';

const CHECK_MS = 30_000;
const LEASE_MS = 150_000;
const FIRST_RETRY_MS = 500;
/** What the host itself can fix. After any other failure the stream opens, and keeps trying. */
const REFUSALS: readonly FaultKind[] = ['forbidden', 'not_found', 'rate_limited'];

/** What the holder of a stream is told. If `uri` cannot be watched, it sends the reason to `replyTo`. */
export type Order = { kind: 'leave' } | { kind: 'reload'; uri?: string | undefined; replyTo: string };

export interface StreamParts {
  readonly pipeline: Pipeline;
  readonly sessions: SessionCache;
  readonly state: Pick<State, 'leases' | 'mailbox'>;
}

/** The name of the lease whose holder has a session's stream. */
export function leaseName({ name }: HostSession): string {
  return `host-stream:${name}`;
}

/** One GET stream. It stays open while its servers or the store are unavailable, since hosts soon give up reconnecting. */
export class Stream {
  private readonly listening: StreamSubscription;
  private uris: readonly string[] | undefined;
  /** The subscription may not be what the settings ask for. */
  private behind = true;
  private readonly reloads = new SerialQueue();

  constructor(
    private readonly parts: StreamParts,
    private readonly exchange: Exchange,
    private readonly session: HostSession,
  ) {
    this.listening = new StreamSubscription(parts.pipeline, exchange, session);
  }

  /** Resolves when the stream is over. Rejects only before it has begun. */
  async run(expiresAt: number, reopened: boolean): Promise<void> {
    const { leases, mailbox } = this.parts.state;
    const { exchange, session } = this;
    const box = mailbox.open((bytes) => this.handleOrder(JSON.parse(bytes.toString())));
    const onLost = () => exchange.cancellation.cancel();
    const lease = new StickyLease(leases, leaseName(session), box, { leaseMs: LEASE_MS, onLost });
    const leave = Buffer.from(JSON.stringify({ kind: 'leave' } satisfies Order));
    try {
      // A message may go on only one stream. The newest gets them, since a host reconnects when the old one is dead.
      await lease.takeOver((previous) => mailbox.send(previous, leave).catch(() => {}));
      const agreed = await this.reload().catch((error: unknown) => {
        if (error instanceof StreamsFull || REFUSALS.includes(Fault.from(error).kind)) throw error;
      });
      prepareReconnection(exchange, session.profile.version);
      if (reopened && agreed) this.announceChanges(agreed);
      exchange.beat();
      exchange.keepAlive();
      await this.maintain(expiresAt);
    } finally {
      exchange.cancellation.cancel();
      void lease.release();
    }
  }

  private async maintain(expiresAt: number): Promise<void> {
    const { cancellation } = this.exchange;
    for (let failures = 0; ; ) {
      failures = this.behind ? failures + 1 : 0;
      const pause = this.behind ? backoffMs(failures, FIRST_RETRY_MS, CHECK_MS) : CHECK_MS;
      await cancellation.sleep(Math.min(pause, expiresAt - Date.now())).catch(() => {});
      if (cancellation.reason || Date.now() >= expiresAt) return;
      try {
        const { uris } = await this.parts.sessions.settings(this.session);
        if (String(uris ?? '') !== String(this.uris ?? '')) this.behind = true;
      } catch (error) {
        if (Fault.from(error).kind === 'not_found') return;
      }
      if (this.behind) await this.catchUp().catch(() => {});
    }
  }

  private async catchUp(): Promise<void> {
    const missed = !this.listening.active;
    const agreed = await this.reload();
    if (missed) this.announceChanges(agreed);
  }

  /** Nothing records what changed while no one was listening, so everything that is watched is announced as changed. */
  private announceChanges(agreed: Json | undefined): void {
    for (const method of listChangesIn(agreed)) this.exchange.notify(Message.notification(method));
    for (const uri of agreed?.get('resourceSubscriptions')?.items ?? []) {
      this.exchange.notify(Message.notification(RESOURCE_UPDATED, { uri }));
    }
  }

  private async handleOrder(order: Order): Promise<void> {
    if (order.kind === 'leave') return this.exchange.cancellation.cancel();
    const refusal = await this.reload().then(
      (agreed) => {
        const watched = agreed?.get('resourceSubscriptions')?.items.some((uri) => uri.string === order.uri);
        return watched ? undefined : 'The resource is unknown, or its server reports no changes to it.';
      },
      (error: unknown) => Fault.from(error).message,
    );
    // If this stream has ended, the next one starts from the settings.
    if (refusal === undefined || order.uri === undefined || this.exchange.cancellation.reason) return;
    await this.parts.state.mailbox.send(order.replyTo, Buffer.from(refusal)).catch(() => {});
  }

  /** One at a time, so that the subscription that stays is the one with the latest settings. */
  private reload(): Promise<Json | undefined> {
    return this.reloads.run(this.session.name, async () => {
      this.behind = true;
      const settings = await this.parts.sessions.settings(this.session).catch((error: unknown) => {
        if (Fault.from(error).kind !== 'unavailable') throw error;
      });
      const uris = settings ? settings.uris : this.uris;
      const agreed = await this.listening.open(uris);
      this.uris = uris;
      this.behind = false;
      return agreed;
    });
  }
}
