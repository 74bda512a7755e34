import type { Json } from '../../json/json.ts';
import type { Call, Target } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import type { Keys } from '../../state/keys.ts';

const HOUR_MS = 3_600_000;
/** A host may keep an event cursor for as long as its server can replay from it. */
const LIFETIMES = { requestState: HOUR_MS, cursor: 24 * HOUR_MS, taskId: 90 * 24 * HOUR_MS, eventCursor: undefined };

type Purpose = keyof typeof LIFETIMES;

/** Where a list goes on: each unfinished server, with its own cursor. */
export type Continuation = [server: string, cursor: string][];

/**
 * A server that sees only the gateway's credential cannot tell whose handle it is given. So each handle is sealed on
 * its way out, and opens only for the same caller on the same endpoint.
 */
export class Seals {
  constructor(private readonly keys: Keys) {}

  /** Seals the `requestState` in a response. */
  sealResponse(call: Call, target: Target, response: Message): Message {
    const handle = response.resultType === 'input_required' && response.result?.get('requestState');
    if (!handle) return response;
    const sealed = this.seal('requestState', call, subjectOf(target), handle.parse());
    return response.edit((splice) => splice.replace(handle, sealed));
  }

  /** Gives a retry back the `requestState` that was sealed for this same tool, prompt or resource. */
  openRequest(call: Call, target: Target): Call {
    const sealed = call.request.params?.get('requestState');
    if (!sealed) return call;
    const state = this.open('requestState', call, subjectOf(target), sealed, 'Make the call again without it.');
    return { ...call, request: call.request.edit((splice) => splice.replace(sealed, state)) };
  }

  sealCursor(call: Call, continuation: Continuation): string {
    return this.seal('cursor', call, call.request.method, continuation);
  }

  openCursor(call: Call, sealed: Json): Continuation {
    return this.open('cursor', call, call.request.method, sealed, 'List again from the start.') as Continuation;
  }

  /** The value opens only with the same `subject`. */
  seal(purpose: Purpose, call: Call, subject: string, value: unknown): string {
    return this.keys.seal(purpose, bindingOf(call, subject), JSON.stringify(value), LIFETIMES[purpose]);
  }

  open(purpose: Purpose, call: Call, subject: string, sealed: Json | undefined, advice: string): unknown {
    const opened = this.keys.open(purpose, bindingOf(call, subject), sealed?.string ?? '');
    if (opened) return JSON.parse(opened.toString());
    throw new Fault('invalid_params', `The ${purpose} is unknown, has expired or is not yours. ${advice}`);
  }
}

function bindingOf({ caller, endpoint }: Call, subject: string): string {
  return JSON.stringify([caller.key, endpoint, subject]);
}

function subjectOf({ server, method, name }: Target): string {
  return `${server} ${method} ${name}`;
}
