import { gone } from '../../cluster/mailbox/rpc.ts';
import type { Json } from '../../json/json.ts';
import type { Splice } from '../../json/splice.ts';
import type { HeaderFields } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { CANCELLED, META, PROGRESS } from '../../protocol/methods.ts';
import { Expired } from '../faults.ts';
import { echoedNumber } from '../server-message.ts';
import type { Dial, Link, OutboundRequest, Receiver, Slow } from './link.ts';

/** How a response begins. A line that a program prints may have an "id" too. */
const RESPONSE_HEAD = /^\s*\{(?:\s*"jsonrpc"\s*:\s*"2\.0"\s*,|\s*"id"\s*:\s*"?\d+"?\s*,)*\s*"(?:result|error)"\s*:/;
/** A response whose result was left out. */
const EMPTY_RESPONSE = /^\s*\{\s*"jsonrpc"\s*:\s*"2\.0"\s*,\s*"id"\s*:\s*"?\d+"?\s*\}/;
/** Serialisers put a response's id either before its result or at its very end. */
const ID_AT_AN_END =
  /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*"?(\d+)|"id"\s*:\s*"?(\d+)"?\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

interface Pending {
  readonly outbound: OutboundRequest;
  readonly resolve: (response: Message) => void;
  readonly reject: (fault: Fault) => void;
  readonly cancel: (reason: Fault) => void;
}

/** Many requests on one link. Hosts' ids and progress tokens collide, so each request travels under a number of ours. */
export class Multiplexer<L extends Link = Link> implements Receiver {
  readonly link: L;
  credential: HeaderFields | undefined;
  /** By id, which also orders them. Not a `Map`, for the reason that `SlotSet` gives. */
  private readonly pending: Record<number, Pending> = {};

  constructor(
    dial: Dial<L>,
    /** Gets the server's requests, and the notifications that name no open request. */
    private readonly onOther: Receiver['receive'],
    private lastId = 0,
  ) {
    this.link = dial(this);
  }

  /** Oldest first. */
  get requests(): OutboundRequest[] {
    return Object.values(this.pending).map(({ outbound }) => outbound);
  }

  /** The response still has our id. `prepare` makes further changes in the same pass over the request. */
  request(
    outbound: OutboundRequest,
    request = outbound.request,
    prepare?: (splice: Splice, request: Message) => void,
  ): Promise<Message> {
    return new Promise((resolve, reject) => {
      if (outbound.cancellation.reason) return reject(outbound.cancellation.reason);
      if (this.link.ended.reason) return reject(new Expired(gone(true)));
      const id = ++this.lastId;
      const numbered = request.edit((splice) => {
        splice.replace(request.id as Json, id);
        const token = request.meta?.get('progressToken');
        if (token) splice.replace(token, id);
        prepare?.(splice, request);
      });

      const cancel = (reason: Fault) => {
        this.fail(id, reason);
        // Lifecycle: `initialize` must not be cancelled.
        if (request.method !== 'initialize') this.deliver(Message.notification(CANCELLED, { requestId: id }));
      };
      this.pending[id] = { outbound, resolve, reject, cancel };
      outbound.cancellation.on(cancel);
      this.link.send(numbered, { outbound, id })?.then(
        (response) => response && this.take(id)?.resolve(response),
        (error) => this.fail(id, Fault.from(error)),
      );
    });
  }

  /** Sends a notification or an answer. */
  deliver(message: Message, onFailure: (error: unknown) => void = () => {}): void {
    this.link.send(message)?.catch(onFailure);
  }

  receive(message: Message, outbound?: OutboundRequest): Slow {
    if (message.isResponse) return void this.take(echoedNumber(message.id))?.resolve(message);
    const isProgress = message.method === PROGRESS;
    const ours = isProgress ? message.params?.get('progressToken') : message.meta?.get(META.subscriptionId);
    const owner = ours && !message.isRequest && this.pending[echoedNumber(ours) as number]?.outbound;
    if (!owner) return this.onOther(message, outbound);
    const theirs = isProgress ? owner.request.meta?.get('progressToken') : owner.request.id;
    return theirs && owner.notify(message.edit((splice) => splice.replace(ours, theirs)));
  }

  discard(ends: string, fault: Fault): boolean {
    const [, first, last] = ID_AT_AN_END.exec(ends) ?? [];
    return (RESPONSE_HEAD.test(ends) || EMPTY_RESPONSE.test(ends)) && this.fail(Number(first ?? last), fault);
  }

  fail(id: number | undefined, fault: Fault): boolean {
    const pending = this.take(id);
    pending?.reject(fault);
    return pending !== undefined;
  }

  failAll(fault: Fault): void {
    for (const id in this.pending) this.fail(Number(id), fault);
  }

  private take(id: number | undefined): Pending | undefined {
    const pending = this.pending[id as number];
    delete this.pending[id as number];
    pending?.outbound.cancellation.off(pending.cancel);
    return pending;
  }
}
