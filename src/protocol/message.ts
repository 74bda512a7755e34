import { Json, type Spans } from '../json/json.ts';
import { join, type Part, sizeOf, toPieces } from '../json/pieces.ts';
import { Splice, toParts } from '../json/splice.ts';
import type { Fault } from './errors.ts';
import { CACHEABLE_METHODS, NAME_PARAMS } from './methods.ts';

/** An id as it was read, which keeps its exact spelling, or one of our own. */
export type Id = Json | string | number;

export type Outcome = 'ok' | 'tool_error' | 'input_required' | 'rpc_error';

/** A value this long costs more to scan again than to remember. */
const LARGE_VALUE = 4096;

/** One JSON-RPC message, as its bytes. */
export class Message {
  /** It is an error that the gateway made, and not a server's. */
  isOwnError = false;
  private knownMethod: string | undefined;
  private knownType: string | undefined;
  /** The large values that an edit left alone. */
  private checked: Spans | undefined;

  constructor(
    /** A message that the gateway put together stays in pieces unless something has to read it. */
    private content: Buffer | readonly Buffer[],
    private root?: Json,
    private knownOutcome?: Outcome,
  ) {}

  static of(members: object, outcome?: Outcome): Message {
    return new Message(toPieces(toParts(members)), undefined, outcome);
  }

  static request(id: Id, method: string, params?: unknown): Message {
    return Message.of({ jsonrpc: '2.0', id, method, params });
  }

  static notification(method: string, params?: unknown): Message {
    return Message.of({ jsonrpc: '2.0', method, params });
  }

  /** Giving the `outcome` saves scanning a large result to find it. */
  static result(id: Id | undefined, result: unknown, outcome?: Outcome): Message {
    return Message.of({ jsonrpc: '2.0', id, result }, outcome);
  }

  static error(id: Id | undefined, code: number, message: string, data?: unknown): Message {
    return Message.of({ jsonrpc: '2.0', id, error: { code, message, data } });
  }

  static fault(id: Id | undefined, fault: Fault): Message {
    return asOwnError(Message.error(id, fault.code, fault.message, fault.details.data));
  }

  /** A failure that the model gets to read, so that it can correct itself. */
  static toolError(id: Id | undefined, text: string): Message {
    return asOwnError(Message.result(id, { resultType: 'complete', content: [{ type: 'text', text }], isError: true }));
  }

  get bytes(): Buffer {
    if (!Buffer.isBuffer(this.content)) this.content = join(this.content);
    return this.content;
  }

  /** The bytes, without the copy that joining them may take. */
  get pieces(): readonly Buffer[] {
    return Buffer.isBuffer(this.content) ? [this.content] : this.content;
  }

  get json(): Json {
    this.root ??= Json.read(this.bytes, undefined, this.checked);
    return this.root;
  }

  get id(): Json | undefined {
    return this.json.get('id');
  }

  /** Empty for a response. */
  get method(): string {
    this.knownMethod ??= this.json.get('method')?.string ?? '';
    return this.knownMethod;
  }

  get params(): Json | undefined {
    return this.json.get('params');
  }

  /** The `_meta` of a request or notification. */
  get meta(): Json | undefined {
    return this.params?.get('_meta');
  }

  /** The tool, prompt, resource or task that a request names. */
  get name(): string | undefined {
    const param = NAME_PARAMS.get(this.method);
    return param === undefined ? undefined : this.params?.get(param)?.string;
  }

  get result(): Json | undefined {
    return this.json.get('result');
  }

  /** Empty where there is no result, or it names no type. */
  get resultType(): string {
    this.knownType ??= this.result?.get('resultType')?.string ?? '';
    return this.knownType;
  }

  get error(): Json | undefined {
    return this.json.get('error');
  }

  get errorCode(): number | undefined {
    return this.outcome === 'rpc_error' ? this.error?.get('code')?.number : undefined;
  }

  /** The message of a JSON-RPC error, or the first text of a tool's error. */
  get errorText(): Json | undefined {
    if (this.outcome !== 'tool_error') return this.error?.get('message');
    return this.result
      ?.get('content')
      ?.items.find((item) => item.get('text'))
      ?.get('text');
  }

  get isRequest(): boolean {
    return this.method !== '' && this.id !== undefined;
  }

  get isResponse(): boolean {
    return this.method === '';
  }

  /** A request that continues a round trip. */
  get isRetry(): boolean {
    return this.params?.get('requestState') !== undefined || this.params?.get('inputResponses') !== undefined;
  }

  /** A list, read or discovery that continues no round trip. It may be cached, and sent twice without harm. */
  get isRepeatable(): boolean {
    return CACHEABLE_METHODS.has(this.method) && !this.isRetry;
  }

  /** How a response ended its call. */
  get outcome(): Outcome {
    this.knownOutcome ??= outcomeOf(this);
    return this.knownOutcome;
  }

  /** Whether the message has this id, however each is spelled. */
  hasId(id: Json): boolean {
    const own = this.id;
    return own !== undefined && (own.spelledAs(id) || own.parse() === id.parse());
  }

  withId(id: Id | undefined): Message {
    const { json } = this;
    return this.edit((splice) => (id === undefined ? splice.remove(json, 'id') : splice.set(json, 'id', id)), this);
  }

  /** A changed copy, or this same message when `change` changes nothing. Saying how it ends saves a scan. */
  edit(change: (splice: Splice) => unknown, ends?: Pick<Message, 'outcome' | 'resultType'>): Message {
    const { json } = this;
    const splice = new Splice(json);
    change(splice);
    if (!splice.changed) return this;
    const parts = splice.toParts();
    const edited = new Message(toPieces(parts), undefined, ends?.outcome);
    edited.knownType = ends?.resultType;
    edited.isOwnError = this.isOwnError;
    if (json.end - json.start >= LARGE_VALUE) edited.checked = keptValues(json, parts);
    return edited;
  }
}

function asOwnError(message: Message): Message {
  message.isOwnError = true;
  return message;
}

/** Where the large values of `old` that lie whole in one of the parts have moved to. */
function keptValues(old: Json, parts: readonly Part[]): Spans {
  const large: Json[] = [];
  const collect = (json: Json) => {
    if (json.end - json.start < LARGE_VALUE) return;
    large.push(json);
    if (json.isObject) json.indexed?.forEach(collect);
  };
  collect(old);
  const kept = new Map<number, number>();
  let at = 0;
  for (const part of parts) {
    if (typeof part !== 'string' && 'source' in part && part.source === old.source && sizeOf(part) >= LARGE_VALUE) {
      const shift = at - part.start;
      for (const { start, end } of large)
        if (start >= part.start && end <= part.end) kept.set(start + shift, end + shift);
    }
    at += sizeOf(part);
  }
  return kept;
}

function outcomeOf({ result, resultType }: Message): Outcome {
  if (result === undefined) return 'rpc_error';
  if (result.get('isError')?.isTrue) return 'tool_error';
  return resultType === 'input_required' ? 'input_required' : 'ok';
}
