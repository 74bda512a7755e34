import type { Json } from '../../json/json.ts';
import type { Call, Target } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Message } from '../../protocol/message.ts';
import { TASK_METHODS } from '../../protocol/methods.ts';
import type { Keys } from '../../state/keys.ts';

const HOUR_MS = 3_600_000;
const LIFETIMES = { requestState: HOUR_MS, cursor: 24 * HOUR_MS, taskId: 90 * 24 * HOUR_MS };

type Purpose = keyof typeof LIFETIMES;

/** Where a list goes on: each unfinished server, with its own cursor. */
export type Continuation = [server: string, cursor: string][];

export interface Task {
  readonly server: string;
  /** The server's own id. */
  readonly id: string;
  /** The tool whose call made the task. */
  readonly tool: string;
}

/**
 * A server that sees only the gateway's credential cannot tell whose handle it is given. So each handle is sealed on
 * its way out, and opens only for the same caller on the same endpoint.
 */
export class Seals {
  constructor(private readonly keys: Keys) {}

  /** Seals the `requestState` or the task id in a response. A task keeps for life the id that the host knows. */
  sealResponse(call: Call, target: Target, response: Message): Message {
    if (TASK_METHODS.has(target.method)) {
      const own = response.result?.get('taskId');
      return own ? response.edit((splice) => splice.replace(own, call.request.name)) : response;
    }
    const type = response.resultType;
    const purpose = type === 'input_required' ? 'requestState' : type === 'task' ? 'taskId' : undefined;
    const handle = purpose && response.result?.get(purpose);
    if (!purpose || !handle) return response;
    const sealed =
      purpose === 'taskId'
        ? this.seal(purpose, call, '', { server: target.server, id: handle.string, tool: target.name })
        : this.seal(purpose, call, subjectOf(target), handle.parse());
    return response.edit((splice) => splice.replace(handle, sealed));
  }

  /** Gives a retry back the `requestState` that was sealed for this same tool, prompt or resource. */
  openRequest(call: Call, target: Target): Call {
    const sealed = call.request.params?.get('requestState');
    if (!sealed) return call;
    const state = this.open('requestState', call, subjectOf(target), sealed, 'Make the call again without it.');
    return { ...call, request: call.request.edit((splice) => splice.replace(sealed, state)) };
  }

  openTask(call: Call, sealed: Json | undefined): Task {
    return this.open('taskId', call, '', sealed, 'Use the id that the call returned.') as Task;
  }

  sealCursor(call: Call, continuation: Continuation): string {
    return this.seal('cursor', call, call.request.method, continuation);
  }

  openCursor(call: Call, sealed: Json): Continuation {
    return this.open('cursor', call, call.request.method, sealed, 'List again from the start.') as Continuation;
  }

  private seal(purpose: Purpose, call: Call, subject: string, value: unknown): string {
    return this.keys.seal(purpose, bindingOf(call, subject), JSON.stringify(value), LIFETIMES[purpose]);
  }

  private open(purpose: Purpose, call: Call, subject: string, sealed: Json | undefined, advice: string): unknown {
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
