import type { Dispatcher } from 'undici';
import type { ServiceEntry } from '../../config/schema/policy.ts';
import { Json } from '../../json/json.ts';
import { toBytes } from '../../json/splice.ts';
import { Fault, formatBytes } from '../../protocol/errors.ts';
import { JSON_TYPE } from '../../protocol/http/headers.ts';
import { USER_AGENT } from '../../protocol/versions.ts';
import { Selector } from '../selector.ts';
import type { Answer, Guard, GuardRequest } from './guard.ts';

/** One of a team's own services, as the config names it. */
export class HttpGuard implements Guard {
  readonly selector: Selector;
  private readonly path: string;

  constructor(
    readonly label: string,
    readonly entry: ServiceEntry,
    private readonly dispatcher: Dispatcher,
    private readonly maxAnswerBytes: number,
  ) {
    const url = new URL(entry.url);
    this.path = url.pathname + url.search;
    this.selector = new Selector(entry);
  }

  check({ call, target, stage, body }: GuardRequest): Promise<Answer> {
    const { issuer, subject, email, client } = call.caller;
    const caller = { issuer, subject, email, client };
    // The guard and the host must not be able to read the body differently.
    Json.readStrictly(body.bytes);
    const request = toBytes({ stage, requestId: call.record.requestId, caller, ...target, body });
    const abort = new AbortController();
    const reservation = call.reservation.sibling();
    const late = () => new Fault('server_timeout', `No answer within ${this.entry.timeout} ms.`);
    const posting = async () => {
      reservation.charge(request.length);
      return answerOf(await this.post(request, abort.signal, (bytes) => reservation.charge(bytes)));
    };
    // A connection attempt does not heed the signal, so the deadline must not wait for the request.
    const answer = call.cancellation.within(this.entry.timeout, late, (bounded) => bounded.race(posting()));
    return answer.finally(() => {
      abort.abort();
      reservation.close();
    });
  }

  private async post(body: Buffer, signal: AbortSignal, charge: (bytes: number) => void): Promise<Json> {
    const defaults = { 'content-type': JSON_TYPE, 'user-agent': USER_AGENT };
    const headers = { ...defaults, ...Object.fromEntries(new Headers(this.entry.headers)) };
    const response = await this.dispatcher.request({ path: this.path, method: 'POST', headers, body, signal });
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response.body) {
      size += chunk.length;
      if (size > this.maxAnswerBytes) throw new Error(`The answer is over ${formatBytes(this.maxAnswerBytes)}.`);
      charge(chunk.length);
      chunks.push(chunk);
    }
    if (response.statusCode !== 200) throw new Error(`The answer has the status ${response.statusCode}.`);
    return Json.readStrictly(Buffer.concat(chunks));
  }
}

function answerOf(json: Json): Answer {
  const action = json.get('action')?.string;
  const body = json.get('body');
  if (action === 'allow') return { action };
  if (action === 'block') return { action, message: json.get('message')?.string };
  if (action === 'rewrite' && body?.isObject) return { action, body };
  throw new Error('The answer needs "action": "allow", "block", or "rewrite" with an object as "body".');
}
