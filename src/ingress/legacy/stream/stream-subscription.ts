import type { Pipeline } from '../../../gateway/pipeline/pipeline.ts';
import type { Json } from '../../../json/json.ts';
import type { Call, Notify } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import { type Id, Message } from '../../../protocol/message.ts';
import { ACKNOWLEDGED, EVERY_LIST, LISTEN, META } from '../../../protocol/methods.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { randomId } from '../../../state/keys.ts';
import type { Exchange } from '../../http/exchange.ts';
import { callOf, type HostSession } from '../session/session.ts';
import { toInputRequest } from '../translate/input-requests.ts';
import { removeWithin } from '../translate/remove-within.ts';

/** The `subscriptions/listen` behind a GET stream. A filter cannot be changed, so a change opens another. */
export class StreamSubscription {
  private current: Cancellation | undefined;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly exchange: Exchange,
    private readonly session: HostSession,
  ) {}

  get active(): boolean {
    return this.current !== undefined;
  }

  /** Resolves with what was agreed. The old subscription lasts until then, so that there is no gap. */
  open(uris: readonly string[] = []): Promise<Json | undefined> {
    const { exchange, session } = this;
    const notifications = { ...EVERY_LIST, resourceSubscriptions: uris.length > 0 ? uris : undefined };
    const request = session.lift(Message.request(randomId(), LISTEN, { notifications }), true);
    const toHost = callOf(exchange, session, request);

    return new Promise((resolve, reject) => {
      const hold = async (cancellation: Cancellation) => {
        const notify: Notify = (message) => {
          if (message.isRequest) return this.ask(message, toHost);
          if (message.method !== ACKNOWLEDGED) return toHost.notify(untagged(message));
          const old = this.current;
          this.current = cancellation;
          old?.cancel();
          return void resolve(message.params?.get('notifications'));
        };
        const call: Call = { ...toHost, cancellation, notify };
        try {
          const { error } = await this.pipeline.handle(call);
          reject(new Fault('server_refused', error?.get('message')?.string ?? 'The subscription was not accepted.'));
        } finally {
          // It ended by itself: the token has expired, or the endpoint is gone.
          if (this.current === cancellation) exchange.cancellation.cancel();
        }
      };
      exchange.cancellation.scope(hold).catch(reject);
    });
  }

  /** Forwards a legacy server's request between calls. If the host cannot take it, the server gets an error at once. */
  private ask({ id, json }: Message, toHost: Call): ReturnType<Notify> {
    const { version, capabilities } = this.session.profile;
    try {
      const { method, params } = toInputRequest(json, version, capabilities);
      return toHost.notify(Message.request(id as Id, method, params));
    } catch (error) {
      return void this.pipeline.deliver({ ...toHost, request: Message.fault(id, Fault.from(error)) }).catch(() => {});
    }
  }
}

function untagged(message: Message): Message {
  return message.edit((splice) => removeWithin(splice, message.params, '_meta', META.subscriptionId));
}
