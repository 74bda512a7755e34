import { Json } from '../../json/json.ts';
import { Splice } from '../../json/splice.ts';
import type { Call, Notify, Target } from '../../protocol/call.ts';
import { Message } from '../../protocol/message.ts';
import { Refusal, type Ruling, refuse } from '../refusal.ts';
import type { Answer, Guard, GuardRequest, Stage } from './guard.ts';

/** All that a guard may change in a request. The rest has been routed and authorized. */
const REWRITABLE = ['arguments', 'argument', 'context', 'inputResponses'];
/** What holds an exchange together stays as the server sent it, even if it looks like a secret. */
const HANDLES = {
  result: ['resultType', 'requestState', 'taskId'],
  error: ['code'],
  notification: ['progressToken', 'taskId'],
};
const NOTHING = Json.read(Buffer.from('{}'));
const MAX_QUEUED = 256;

export type GuardOutcome = Answer['action'] | 'failed';

/** A guard blocked a notification, or failed to check it. */
export class BlockedNotification extends Refusal {
  constructor(
    message: string,
    readonly ruling: Ruling,
  ) {
    super(message);
  }
}

/** The guards of one call. */
export class GuardChain {
  /** The last guard that rewrote the result, and the result as the server sent it. */
  resultRewrite: { readonly guard: string; readonly original: Json } | undefined;
  /** Resolves once the notifications that wait for a guard have gone out. */
  private drained: Promise<void> | undefined;
  private queued = 0;

  constructor(
    private readonly guards: readonly Guard[],
    private readonly call: Call,
    private readonly target: Target,
    private readonly observe: (guard: Guard, stage: Stage, outcome: GuardOutcome, error?: unknown) => void,
    private readonly findTool?: GuardRequest['findTool'],
  ) {}

  /** The call as the guards leave it. What the server says ahead of its response will go through them too. */
  async request(): Promise<Call> {
    const { call } = this;
    const notify = this.seesResults ? this.enqueue : call.notify;
    const params = call.request.params ?? NOTHING;
    const body = await this.pass('request', params);
    if (body === params || params === NOTHING) return { ...call, notify };
    const request = call.request.edit((splice) => copy(REWRITABLE, body, params, splice));
    // The host's `Mcp-Param-*` headers mirror the old arguments, so they are derived anew.
    return { ...call, notify, request, paramHeaders: undefined };
  }

  /** The message is built anew from what the guards saw, so that nothing else in it reaches the host. */
  async response(response: Message): Promise<Message> {
    if (!this.seesResults) return response;
    const stage = response.result ? 'result' : 'error';
    const [body] = await Promise.all([this.outbound(stage, response.json.get(stage) as Json), this.drained]);
    return Message.of({ jsonrpc: '2.0', id: response.id, [stage]: body });
  }

  notification(message: Message): Message | Promise<Message> {
    const { id, method, params } = message;
    if (!params || !this.seesResults) return message;
    return this.outbound('notification', params).then((body) =>
      id ? Message.request(id, method, body) : Message.notification(method, body),
    );
  }

  private get seesResults(): boolean {
    return this.guards.some(({ entry }) => entry.on.includes('result'));
  }

  /** Keeps notifications in order while some wait for a guard. One that a guard refuses is dropped. */
  private readonly enqueue: Notify = (message) => {
    if (this.queued >= MAX_QUEUED) return this.drained;
    const checked = Promise.resolve(this.notification(message)).catch(() => undefined);
    this.queued++;
    this.drained = Promise.all([checked, this.drained]).then(async ([passed]) => {
      if (passed) await this.call.notify(passed);
      this.queued--;
    });
    return this.drained;
  };

  private async outbound(stage: keyof typeof HANDLES, original: Json): Promise<Buffer> {
    const body = await this.pass(stage, original);
    return body === original ? body.bytes : copy(HANDLES[stage], original, body, new Splice(body)).toBytes();
  }

  private async pass(stage: Stage, original: Json): Promise<Json> {
    const { call, target, findTool } = this;
    const side = stage === 'request' ? 'request' : 'result';
    const what = side === 'request' ? 'The call was not made' : 'The server answered, but its answer is withheld';
    let body = original;
    for (const guard of this.guards.filter(({ entry }) => entry.on.some((each) => each === side))) {
      const refusal = (decision: string, why: string) =>
        stage === 'notification'
          ? new BlockedNotification(why, { decision, rule: guard.label })
          : refuse(call.record, { decision, rule: guard.label }, `${what}: ${why}`);
      let answer: Answer;
      try {
        answer = await guard.check({ call, target, stage, body, findTool });
      } catch (error) {
        if (call.cancellation.reason) throw call.cancellation.reason;
        this.observe(guard, stage, 'failed', error);
        throw refusal('guard_failed', `the guard "${guard.label}" could not check it.`);
      }
      this.observe(guard, stage, answer.action);
      if (answer.action === 'block')
        throw refusal('blocked', answer.message ?? `the guard "${guard.label}" blocked it.`);
      if (answer.action !== 'rewrite') continue;
      body = answer.body;
      if (stage === 'result') this.resultRewrite = { guard: guard.label, original };
    }
    return body;
  }
}

/** Makes `keys` in `to` what they are in `from`. */
function copy(keys: readonly string[], from: Json, to: Json, splice: Splice): Splice {
  for (const key of keys) {
    const value = from.get(key);
    if (value) splice.set(to, key, value);
    else splice.remove(to, key);
  }
  return splice;
}
