import type { Bounds } from '../../config/schema/bounds.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { HOST_ERROR } from '../../protocol/input-requests.ts';
import { Message } from '../../protocol/message.ts';
import { CANCELLED } from '../../protocol/methods.ts';
import { KeyedCounter } from '../../runtime/keyed-counter.ts';
import type { State } from '../../state/state.ts';
import type { InputRequest } from './translate/input-requests.ts';

const PURPOSE = 'host-question';
const MAX_ECHO_LENGTH = 500;

/** Sends input requests on a call's stream. Each id seals this replica's address, so any replica can relay answers. */
export class InputRequestRelay {
  private readonly perCaller = new KeyedCounter();

  constructor(
    private readonly state: Pick<State, 'keys' | 'mailbox'>,
    private readonly bounds: Pick<Bounds, 'parkedCall' | 'parkedPerCaller'>,
  ) {}

  get waitingCalls(): number {
    return this.perCaller.total;
  }

  /** Resolves with the `inputResponses`. */
  async ask(call: Call, requests: readonly InputRequest[]): Promise<Record<string, object>> {
    const { parkedCall, parkedPerCaller } = this.bounds;
    const { key } = call.caller;
    if (this.perCaller.of(key) >= parkedPerCaller) {
      const message = `${parkedPerCaller} of your calls wait for an answer, which is the limit (bounds.parkedPerCaller). Answer or cancel one.`;
      throw new Fault('server_busy', message);
    }
    const reason = `The host did not answer within ${parkedCall / 1000} s (bounds.parkedCall), so the call was given up.`;
    const late = () => new Fault('cancelled', reason);
    this.perCaller.add(key, 1);
    return call.cancellation.within(parkedCall, late, async (cancellation) => {
      try {
        const asked = requests.map(async (each) => [each.key, await this.askOne({ ...call, cancellation }, each)]);
        return Object.fromEntries(await Promise.all(asked));
      } finally {
        cancellation.cancel();
        this.perCaller.add(key, -1);
      }
    });
  }

  /** `false` when the response answers no request of ours. One that comes too late is dropped. */
  async deliver(session: string, response: Message): Promise<boolean> {
    const { keys, mailbox } = this.state;
    const address = keys.open(PURPOSE, session, response.id?.string ?? '')?.toString();
    if (address === undefined) return false;
    await mailbox.send(address, response.bytes).catch((error: unknown) => {
      if (!Fault.from(error).details.unsent) throw error;
    });
    return true;
  }

  private async askOne(call: Call, { method, params, takesError }: InputRequest): Promise<object> {
    const { keys, mailbox } = this.state;
    let settle: (bytes: Buffer) => void;
    const answered = new Promise<Buffer>((resolve) => (settle = resolve));
    const box = mailbox.open((bytes) => settle(bytes));
    const id = keys.seal(PURPOSE, call.session as string, box.address);
    const withdraw = () => call.notify(Message.notification(CANCELLED, { requestId: id }));
    try {
      call.notify(Message.request(id, method, params));
      call.cancellation.on(withdraw);
      const bytes = await call.cancellation.race(answered);
      call.reservation.charge(bytes.length);
      const { result, error } = new Message(bytes);
      if (result) return result;
      if (takesError && error?.isObject) return { [HOST_ERROR]: error };
      // 2026-07-28 has no way to hand a server an error in place of an answer.
      const reason = error?.get('message')?.string?.slice(0, MAX_ECHO_LENGTH) ?? 'it gave no reason';
      throw new Fault('cancelled', `The call was given up, because the host refused ${method}: ${reason}`);
    } finally {
      call.cancellation.off(withdraw);
      box.close();
    }
  }
}
