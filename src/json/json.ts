import { MAX_MEMBERS, tooManyMembers } from './keys.ts';
import { MAX_DEPTH, type Observer, scan, spaceEnd } from './scanner.ts';
import { decodeString, unexpected } from './strings.ts';

const KINDS: Record<number, JsonKind> = {
  34: 'string',
  91: 'array',
  102: 'boolean',
  110: 'null',
  116: 'boolean',
  123: 'object',
};
const NONE: readonly Json[] = [];
/** The message, its `params` or `result`, and their `_meta` are read on every call, so the first pass indexes them. */
const INDEXED_LEVELS = 3;
/** An index takes many times the bytes that it describes, so the first pass leaves large ones until they are wanted. */
const EAGER_SPANS = 256;
/** Past this many keys, a set finds duplicates faster than a list. */
const FEW_KEYS = 16;

export type JsonKind = 'object' | 'array' | 'string' | 'number' | 'boolean' | 'null';

/** The ends of values that need no scan, by their starts. */
export type Spans = ReadonlyMap<number, number>;

/** A view of one JSON value inside the bytes that carried it. Nothing is decoded until it is asked for. */
export class Json {
  end = 0;
  indexed: Json[] | undefined;

  constructor(
    readonly source: Buffer,
    readonly start: number,
    /** The member's name, when the value sits in an object. */
    readonly key = '',
    readonly keyStart = start,
  ) {}

  /** Checks the structure, and skips over the insides of strings. For what servers send. */
  static read(bytes: Buffer, maxDepth = MAX_DEPTH, checked?: Spans): Json {
    return readWhole(bytes, false, maxDepth, checked);
  }

  /** Also refuses what two parsers could read differently: duplicate keys, bad escapes, invalid UTF-8. */
  static readStrictly(bytes: Buffer, maxDepth = MAX_DEPTH): Json {
    return readWhole(bytes, true, maxDepth);
  }

  get kind(): JsonKind {
    return KINDS[this.source[this.start] as number] ?? 'number';
  }

  get isObject(): boolean {
    return this.source[this.start] === 0x7b;
  }

  get isTrue(): boolean {
    return this.source[this.start] === 0x74;
  }

  get isNull(): boolean {
    return this.source[this.start] === 0x6e;
  }

  /** The value's own bytes, not copied. */
  get bytes(): Buffer {
    return this.source.subarray(this.start, this.end);
  }

  /** The value as JSON text. */
  get text(): string {
    return this.source.toString('utf8', this.start, this.end);
  }

  get string(): string | undefined {
    return this.source[this.start] === 0x22 ? decodeString(this.source, this.start, this.end) : undefined;
  }

  get number(): number | undefined {
    return this.kind === 'number' ? Number(this.text) : undefined;
  }

  /** An object's members, in order. Empty for any other kind. */
  get members(): readonly Json[] {
    return this.isObject ? this.children() : NONE;
  }

  /** An array's items. Empty for any other kind. */
  get items(): readonly Json[] {
    return this.source[this.start] === 0x5b ? this.children() : NONE;
  }

  get repeatsKey(): boolean {
    const { members } = this;
    if (members.length > FEW_KEYS) return new Set(members.map(({ key }) => key)).size < members.length;
    return members.some((member) => this.get(member.key) !== member);
  }

  /** Of duplicates the last wins, as in `JSON.parse`. */
  get(key: string): Json | undefined {
    const members = this.members;
    for (let i = members.length - 1; i >= 0; i--) {
      const member = members[i] as Json;
      if (member.key === key) return member;
    }
    return undefined;
  }

  /** Whether both values are spelled with the same bytes. */
  spelledAs(other: Json): boolean {
    const length = this.end - this.start;
    if (length !== other.end - other.start) return false;
    for (let i = 0; i < length; i++) if (this.source[this.start + i] !== other.source[other.start + i]) return false;
    return true;
  }

  /** For reading only: what is written back from a parsed value loses big numbers. */
  parse(): unknown {
    return JSON.parse(this.text);
  }

  private children(): Json[] {
    this.indexed ??= childrenAt(this.source, this.start);
    return this.indexed;
  }
}

function childrenAt(bytes: Buffer, start: number): Json[] {
  const container = new Json(bytes, start);
  scan(bytes, start, new Indexer(container, 1, MAX_MEMBERS), false, MAX_DEPTH);
  if (!container.indexed) throw tooManyMembers(MAX_MEMBERS);
  return container.indexed;
}

function readWhole(bytes: Buffer, strict: boolean, maxDepth: number, checked?: Spans): Json {
  const root = new Json(bytes, spaceEnd(bytes, 0));
  const indexer = new Indexer(root, root.isObject ? INDEXED_LEVELS : 0, EAGER_SPANS, checked);
  const rest = spaceEnd(bytes, scan(bytes, root.start, indexer, strict, maxDepth));
  if (rest < bytes.length) throw unexpected(bytes, rest);
  return root;
}

/** Indexes the root, and the objects in it down to `levels`. Any that has more than `most` children is left out. */
class Indexer implements Observer {
  private readonly open: (Json | undefined)[] = [];
  private spans = 0;

  constructor(
    private readonly root: Json,
    private readonly levels: number,
    private readonly most: number,
    private readonly checked?: Spans,
  ) {}

  enter(start: number, keyStart: number, keyEnd: number): boolean {
    const { open, root } = this;
    const depth = open.length;
    const json = depth === 0 ? root : this.child(open[depth - 1] as Json, start, keyStart, keyEnd);
    open.push(json);
    if (!json || depth >= this.levels || (depth > 0 && !(json.isObject && this.spans < EAGER_SPANS))) return false;
    json.indexed = [];
    return true;
  }

  leave(end: number): void {
    const json = this.open.pop();
    if (json) json.end = end;
  }

  knownEnd(start: number): number | undefined {
    return this.checked?.get(start);
  }

  private child(parent: Json, start: number, keyStart: number, keyEnd: number): Json | undefined {
    if (parent.indexed?.length === this.most) parent.indexed = undefined;
    if (!parent.indexed) return undefined;
    const { source } = parent;
    const json = parent.isObject
      ? new Json(source, start, decodeString(source, keyStart, keyEnd), keyStart)
      : new Json(source, start);
    parent.indexed.push(json);
    this.spans++;
    return json;
  }
}
