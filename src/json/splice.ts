import { Json } from './json.ts';
import { join, type Part, toPieces } from './pieces.ts';

interface Cut {
  start: number;
  end: number;
  parts: Part[];
}

/** The members that an object gains and loses. Changes are few, so lists serve. */
interface Reshaping {
  readonly added: [key: string, value: unknown][];
  readonly removed: string[];
}

/** Writes a value as JSON. A `Json` view or a `Buffer` anywhere inside it is copied byte for byte. */
export function toBytes(value: unknown): Buffer {
  return join(toPieces(toParts(value)));
}

export function toParts(value: unknown): Part[] {
  return write(value, []);
}

/** Changes to a JSON value that leave every other byte as it was. New values are written as by `toBytes`. */
export class Splice {
  private readonly cuts: Cut[] = [];
  private reshaped: Map<Json, Reshaping> | undefined;

  constructor(private readonly root: Json) {}

  get changed(): boolean {
    return this.cuts.length > 0 || this.reshaped !== undefined;
  }

  replace(old: Json, value: unknown): this {
    this.cuts.push({ start: old.start, end: old.end, parts: write(value, []) });
    return this;
  }

  set(object: Json, key: string, value: unknown): this {
    const old = object.get(key);
    if (old) return this.replace(old, value);
    const { added } = this.reshape(object);
    const earlier = added.find(([name]) => name === key);
    if (earlier) earlier[1] = value;
    else added.push([key, value]);
    return this;
  }

  remove(object: Json | undefined, key: string): this {
    if (object?.get(key)) this.reshape(object).removed.push(key);
    return this;
  }

  /** Sets members of the object at `path` below `object`, making the objects that are missing on the way. */
  merge(object: Json, path: readonly string[], members: Record<string, unknown>): this {
    const [key, ...rest] = path;
    if (key === undefined) {
      for (const name in members) if (members[name] !== undefined) this.set(object, name, members[name]);
      return this;
    }
    const child = object.get(key);
    if (child?.isObject) return this.merge(child, rest, members);
    const made = rest.reduceRight<unknown>((inner, name) => ({ [name]: inner }), members);
    return this.set(object, key, made);
  }

  toBytes(): Buffer {
    return join(toPieces(this.toParts()));
  }

  /** What is left of the old value comes as stretches of its source. */
  toParts(): Part[] {
    const cuts = [...this.cuts];
    this.reshaped?.forEach((changes, object) => {
      cutMembers(object, changes, cuts);
    });
    if (cuts.length > 1) cuts.sort((a, b) => a.start - b.start || a.end - b.end);
    const { source, start, end } = this.root;
    const parts: Part[] = [];
    let at = start;
    for (const cut of cuts) {
      if (cut.start < at) throw new Error('Two changes to one JSON value overlap.');
      if (cut.start > at) parts.push({ source, start: at, end: cut.start });
      for (const part of cut.parts) parts.push(part);
      at = cut.end;
    }
    parts.push({ source, start: at, end });
    return parts;
  }

  private reshape(object: Json): Reshaping {
    if (!object.isObject) throw new Error(`Only an object has members, and this is a JSON ${object.kind}.`);
    this.reshaped ??= new Map();
    const changes = this.reshaped.get(object) ?? { added: [], removed: [] };
    this.reshaped.set(object, changes);
    return changes;
  }
}

/** A removed member takes the comma after it, or the one before it when nothing that follows is kept. */
function cutMembers(object: Json, { added, removed }: Reshaping, cuts: Cut[]): void {
  const { members } = object;
  const lastKept = members.findLastIndex((member) => !removed.includes(member.key));
  for (let i = 0; i < lastKept; i++) {
    const member = members[i] as Json;
    if (removed.includes(member.key))
      cuts.push({ start: member.keyStart, end: (members[i + 1] as Json).keyStart, parts: [] });
  }
  const parts: Part[] = [];
  writeMembers(added, parts, lastKept >= 0);
  const [start, end] = [members[lastKept]?.end ?? object.start + 1, object.end - 1];
  if (start < end || parts.length > 0) cuts.push({ start, end, parts });
}

function write(value: unknown, parts: Part[]): Part[] {
  if (value === null || typeof value !== 'object') append(parts, JSON.stringify(value) ?? 'null');
  else if (value instanceof Json || Buffer.isBuffer(value)) parts.push(value);
  else if (Array.isArray(value)) {
    append(parts, '[');
    for (let i = 0; i < value.length; i++) write(value[i], i > 0 ? append(parts, ',') : parts);
    append(parts, ']');
  } else {
    writeMembers(Object.entries(value), append(parts, '{'), false);
    append(parts, '}');
  }
  return parts;
}

function writeMembers(members: readonly [string, unknown][], parts: Part[], afterOthers: boolean): void {
  let comma = afterOthers ? ',' : '';
  for (const [key, value] of members) {
    if (value === undefined) continue;
    write(value, append(parts, `${comma}${JSON.stringify(key)}:`));
    comma = ',';
  }
}

function append(parts: Part[], text: string): Part[] {
  const last = parts.length - 1;
  if (last >= 0 && typeof parts[last] === 'string') parts[last] += text;
  else parts.push(text);
  return parts;
}
