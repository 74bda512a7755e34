import type { Box } from '../../cluster/mailbox/mailbox.ts';
import { gone } from '../../cluster/mailbox/rpc.ts';
import { type Call, NOBODY, type Notify, ownCall } from '../../protocol/call.ts';
import { Fault, unavailable } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { isStream } from '../../protocol/methods.ts';
import { Cancellation } from '../../runtime/cancellation.ts';
import { SlotSet } from '../../runtime/slot-set.ts';
import { waitAtMost } from '../../runtime/timeout.ts';
import { holderLost, isGone } from '../faults.ts';
import type { UpstreamContext } from '../upstream.ts';
import { faultFrame, readBatch, readFrame, type ToHolder, writeFrame } from './frames.ts';
import { ReplySender } from './reply-sender.ts';

/** How far a holder's notifications may run ahead of the replica that passes them on. */
const WINDOW_BYTES = 256 * 1024;
const LAST_CALLS_MS = 500;

export type Handler = (call: Call) => Promise<Message>;

/** Takes calls to whatever only one replica can hold: a process, a socket, a parked call. */
export class Relay {
  /** Cancelled when this replica begins to wind down. */
  readonly leaving = new Cancellation();
  private readonly handlers = new Map<string, Handler>();
  private work = 0;
  private closing = false;
  private readonly idlers: (() => void)[] = [];

  constructor(private readonly context: UpstreamContext) {}

  /** Gives `handler` an address. Closing it refuses new calls, and lets those that are running finish. */
  open(handler: Handler): Box {
    const running = new SlotSet<{ replyTo: string; cancellation: Cancellation }>();
    const closeIfUnused = () => running.size === 0 && !this.handlers.has(box.address) && box.close();
    const box = this.context.state.mailbox.open((frame) => {
      const [head, request] = readFrame<ToHolder>(frame);
      const { replyTo } = head;
      if (head.is === 'cancel') return running.members.find((each) => each.replyTo === replyTo)?.cancellation.cancel();
      const cancellation = new Cancellation();
      const slot = running.add({ replyTo, cancellation });
      this.serve(box.address, head, request, cancellation).then(() => running.remove(slot) && closeIfUnused());
    });
    this.handlers.set(box.address, handler);
    return { address: box.address, close: () => void (this.handlers.delete(box.address) && closeIfUnused()) };
  }

  /** Rejects with a fault that `isGone` when nothing at the address saw the call. */
  send(address: string, call: Call): Promise<Message> {
    return this.handlers.get(address)?.(call) ?? this.sendToOtherReplica(address, call);
  }

  /** Counts something that a drain must wait for, until the returned function is called. */
  hold(): () => void {
    this.work++;
    return () => {
      if (--this.work === 0) for (const resolve of this.idlers.splice(0)) resolve();
    };
  }

  async idle(): Promise<void> {
    this.leaving.cancel();
    if (this.work > 0) await new Promise<void>((resolve) => this.idlers.push(resolve));
  }

  /** Refuses other replicas' calls while `shutDown` runs. Those that came just before get a moment to finish. */
  async close(shutDown: () => Promise<void>): Promise<void> {
    this.closing = true;
    await waitAtMost(this.idle(), LAST_CALLS_MS);
    await shutDown();
    await waitAtMost(this.idle(), LAST_CALLS_MS);
  }

  private sendToOtherReplica(address: string, call: Call): Promise<Message> {
    const { name, state } = this.context;
    const { mailbox } = state;
    const { caller, session, credential, logLevelImplied, cancellation } = call;
    if (cancellation.reason) return Promise.reject(cancellation.reason);
    // Once it is sent, a failure of the store would leave unknown whether the call ran.
    if (!state.store.reachable) {
      return Promise.reject(
        unavailable(`The server "${name}" cannot be used while the gateway's store is unavailable.`),
      );
    }
    return new Promise((resolve, reject) => {
      let unwatch: (() => void) | undefined;
      let open = true;
      const end = (outcome: Message | Fault) => {
        open = false;
        replies.close();
        unwatch?.();
        cancellation.off(cancel);
        if (outcome instanceof Fault) reject(outcome);
        else resolve(outcome);
      };
      // A cancellation must follow its call, and no call need wait for another.
      const post = (frame: Buffer) => mailbox.send(address, frame, replyTo);
      const cancel = (reason: Fault) => {
        post(writeFrame({ is: 'cancel', replyTo })).catch(() => {});
        end(reason);
      };
      const replies = mailbox.open(async (batch) => {
        for (const [head, message] of readBatch(batch)) {
          if (!open) return;
          if (head.is === 'notification') await call.notify(message);
          else end(head.is === 'fault' ? new Fault(head.kind, head.message, head.details) : message);
        }
      });
      const replyTo = replies.address;
      cancellation.on(cancel);
      const head = {
        is: 'call',
        replyTo,
        batchBytes: WINDOW_BYTES,
        caller: caller.key,
        session,
        credential,
        logLevelImplied,
      } as const;
      post(writeFrame(head, call.request)).then(
        () => {
          if (open) unwatch = mailbox.watch(mailbox.beside(address, replyTo), () => end(holderLost(name)));
        },
        (error) => end(isGone(error) ? error : holderLost(name, error)),
      );
    });
  }

  private async serve(address: string, head: ToHolder & { is: 'call' }, request: Message, cancellation: Cancellation) {
    const { budget, state } = this.context;
    const { replyTo, session, credential, logLevelImplied } = head;
    const reservation = budget.reservation(head.caller);
    const release = isStream(request.method) ? undefined : this.hold();
    // The sender watches this, and so learns that the call is over even if Redis lost the response.
    const presence = state.mailbox.open(() => {}, replyTo);
    const unwatch = state.mailbox.watch(replyTo, () => cancellation.cancel());
    const replies = new ReplySender(state.mailbox, head, reservation, cancellation);
    const notify: Notify = (message) => {
      const sent = replies.send(writeFrame({ is: 'notification' }, message));
      return replies.pendingBytes > WINDOW_BYTES ? sent : undefined;
    };
    reservation.hold(request.bytes.length);
    const caller = { ...NOBODY, key: head.caller };
    const call = {
      ...ownCall(request, reservation, cancellation),
      caller,
      session,
      credential,
      logLevelImplied,
      notify,
    };
    const handler = this.closing ? undefined : this.handlers.get(address);
    const outcome = handler?.(call) ?? Promise.reject(gone(true));
    await replies.send(await outcome.then((response) => writeFrame({ is: 'response' }, response), faultFrame));
    presence.close();
    unwatch();
    reservation.close();
    release?.();
  }
}
