import type { Json } from '../../../json/json.ts';
import type { Call } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/message.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import { gaugeOf } from '../../connection/gauges.ts';
import type { LeaseRegistry } from '../../connection/lease-registry.ts';
import type { Handler, Relay } from '../../connection/relay.ts';
import { isGone } from '../../faults.ts';
import type { UpstreamContext } from '../../upstream.ts';

const PARKED = 'parked ';
const ANSWER_PURPOSE = 'server-request';
const DRAIN_WAIT_MS = 5000;

interface Parked {
  readonly caller: string;
  abandon(): void;
}

/** The calls and server requests that wait for a host's answer. The answer may reach any replica, and is relayed to this one. */
export class ParkedCalls {
  private readonly parked = new Set<Parked>();

  constructor(
    private readonly context: UpstreamContext,
    private readonly relay: Relay,
    private readonly leaseRegistry: LeaseRegistry,
  ) {}

  /**
   * Returns the `requestState` that resumes a call, once. `abandon` runs instead if the host gives up or takes too
   * long, or if this is the oldest of too many.
   */
  park(call: Call, resume: Handler, abandon: () => void): string {
    const caller = call.caller.key;
    const own = [...this.parked].filter((each) => each.caller === caller);
    if (own.length >= this.context.bounds.parkedPerCaller) own[0]?.abandon();
    const release = this.holdDrain();
    const gauge = gaugeOf(this.context, 'portico_server_parked_calls');
    gauge.inc();
    const { address, giveUp } = this.once(resume, abandon, () => {
      this.parked.delete(parked);
      unwatch();
      gauge.dec();
      release();
    });
    const unwatch = this.leaseRegistry.signal(withdrawalOf(call, call.request.id)).subscribe(giveUp);
    const parked = { caller, abandon: giveUp };
    this.parked.add(parked);
    return PARKED + address;
  }

  async resume(state: string | undefined, call: Call): Promise<Message> {
    try {
      if (state?.startsWith(PARKED)) return await this.relay.send(state.slice(PARKED.length), call);
    } catch (error) {
      if (!isGone(error)) throw error;
    }
    const message =
      `The call to the server "${this.context.name}" no longer waits for this answer: it was answered before, it ` +
      'waited too long, or the gateway replica that held it stopped. Check its effect, then make the call again.';
    throw new Fault('invalid_params', message);
  }

  /** A host with a session can give up by naming the request that was answered with `input_required`. */
  withdraw(cancelled: Call): void {
    const id = cancelled.request.params?.get('requestId');
    if (id && cancelled.session !== undefined) void this.leaseRegistry.signal(withdrawalOf(cancelled, id)).publish();
  }

  /** Makes the id of a request on a host's GET stream. It holds the address for the answer, sealed to that host. */
  expect(host: Call, onAnswer: (answer: Call | undefined) => void): { id: string; giveUp(): void } {
    const answered: Handler = async (answer) => {
      onAnswer(answer);
      return answer.request;
    };
    const { address, giveUp } = this.once(answered, () => onAnswer(undefined));
    const { state, bounds } = this.context;
    return { id: state.keys.seal(ANSWER_PURPOSE, this.bindingOf(host), address, bounds.parkedCall), giveUp };
  }

  /** Answers to other servers' requests come here too, and are ignored. */
  async deliver(answer: Call): Promise<void> {
    const id = answer.request.id?.string ?? '';
    const address = this.context.state.keys.open(ANSWER_PURPOSE, this.bindingOf(answer), id);
    if (address) await this.relay.send(address.toString(), answer);
  }

  close(): void {
    for (const parked of this.parked) parked.abandon();
  }

  /**
   * Makes a drain wait for a parked call, but only briefly, since a modern host abandons one without saying so. The
   * call can still be resumed for as long as the replica runs. Returns the function that ends the wait.
   */
  private holdDrain(): () => void {
    const { stopping } = this.context;
    const waiting = new Cancellation();
    const countDown = () => void setTimeout(() => waiting.cancel(), DRAIN_WAIT_MS).unref();
    stopping.on(countDown);
    waiting.on(this.relay.hold());
    return () => {
      stopping.off(countDown);
      waiting.cancel();
    };
  }

  /** An address that takes one call. Either `handler` or `onSilence` runs, and `onEnd` with both. */
  private once(handler: Handler, onSilence: () => void, onEnd?: () => void) {
    let open = true;
    const end = () => {
      open = false;
      clearTimeout(timer);
      box.close();
      onEnd?.();
    };
    const giveUp = () => {
      if (!open) return;
      onSilence();
      end();
    };
    const box = this.relay.open((call) => {
      end();
      return handler(call);
    });
    const timer = setTimeout(giveUp, this.context.bounds.parkedCall).unref();
    return { address: box.address, giveUp };
  }

  private bindingOf({ caller, session }: Call): string {
    return JSON.stringify([this.context.name, caller.key, session]);
  }
}

function withdrawalOf({ caller, session }: Call, id: Json | undefined): string {
  return `withdrawn ${session} ${id?.text} ${caller.key}`;
}
