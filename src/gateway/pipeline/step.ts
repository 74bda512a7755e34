import type { HeldApproval } from '../../policy/approvals/held-approval.ts';
import type { GuardChain } from '../../policy/guards/guard-chain.ts';
import type { Release } from '../../policy/limits/limiter.ts';
import { NO_REQUIREMENTS } from '../../policy/rules/plan.ts';
import { type Call, methodTarget, type Target } from '../../protocol/call.ts';
import type { Item } from '../../protocol/item.ts';
import type { Message } from '../../protocol/message.ts';
import type { Server } from '../../upstream/server.ts';
import type { View } from '../routing/view.ts';

/** One message on its way through the pipeline, with what the steps have found out about it so far. */
export class Context {
  /** The call as it is now. A step that changes it puts a copy here. */
  call: Call;
  /** What the call is about, in the server's own names. */
  target: Target;
  /** The definition of the tool or prompt, where policy needs it. */
  item: Item | undefined;
  /** The confirmations and marks that the rules ask for. */
  required = NO_REQUIREMENTS;
  approval: HeldApproval | undefined;
  markedAt: number | undefined;
  /** Gives back the call's place under the limits on calls in flight. */
  release: Release | undefined;
  guards: GuardChain | undefined;

  constructor(
    /** The call as the host sent it. */
    readonly asked: Call,
    public view: View,
    /** Absent before routing, and for the methods that the gateway answers itself, such as lists. */
    public server?: Server,
  ) {
    this.call = asked;
    this.target = methodTarget(server?.name ?? '', asked.request.method);
  }
}

// biome-ignore lint/suspicious/noConfusingVoidType: most steps return nothing.
type Outcome = Message | void;

/** One stage in the life of a call. A step returns a promise only when it has to wait, so that most calls never do. */
export interface Step {
  /** On the way in. Returning a message answers the call, and throwing refuses it. Either skips the later steps. */
  request?(context: Context): Outcome | Promise<Outcome>;
  /** On the way out, in reverse order, if a later step answered a request. Returns the response to go on with. */
  response?(context: Context, response: Message): Message | Promise<Message>;
  /** On the way out, in place of `response`, if a later step threw. The error goes on afterwards. */
  failure?(context: Context, error: unknown): void | Promise<void>;
}

/** Takes a message through the steps until one answers it, and its response back through those that it passed. */
export async function runSteps(steps: readonly Step[], context: Context): Promise<Message> {
  let passed = 0;
  try {
    let response: Outcome;
    for (; ; passed++) {
      const outcome = (steps[passed] as Step).request?.(context);
      response = outcome instanceof Promise ? await outcome : outcome;
      if (response) break;
    }
    if (!context.asked.request.isRequest) return response;
    while (passed > 0) {
      const outcome: Message | Promise<Message> = steps[--passed]?.response?.(context, response) ?? response;
      response = outcome instanceof Promise ? await outcome : outcome;
    }
    return response;
  } catch (error) {
    while (passed > 0) await steps[--passed]?.failure?.(context, error);
    throw error;
  }
}
