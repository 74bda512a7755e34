import type { Condition, Value, Variables } from '../../config/schema/condition.ts';
import type { Json } from '../../json/json.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { caseGuard } from '../../protocol/host-message.ts';
import { Refusal } from '../refusal.ts';
import { normaliseUri } from '../uri.ts';

/** The defaults of `ToolAnnotations` in the specification's schema. */
const HINTS = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true };
const MAX_VALUES = 50_000;
const INTEGER = /^-?\d{1,40}$/;

export function callerVariables({ claims, client }: Caller): Variables {
  return { claims: celValue({ groups: [], roles: [], ...claims }), client: client ?? '' };
}

export function targetVariables({ kind, method, name }: Target): Variables {
  return { method, name: kind === 'resource' ? normaliseUri(name) : name };
}

export function annotationsOf(definition: Json | undefined): Value {
  const stated = definition?.get('annotations')?.members.filter((member) => member.kind !== 'null') ?? [];
  return celValue({ ...HINTS, ...Object.fromEntries(stated.map((member) => [member.key, member.parse()])) });
}

/** Objects become maps, since CEL takes an object with certain keys for a protobuf message. */
function celValue(value: unknown): Value {
  if (Array.isArray(value)) return value.map(celValue);
  if (typeof value !== 'object' || value === null) {
    return Number.isSafeInteger(value) ? BigInt(value as number) : (value as Value);
  }
  return new Map(Object.entries(value).map(([key, member]) => [key, celValue(member)]));
}

/** Decodes the arguments that some conditions read, and refuses those that a server might read differently. */
export class ArgumentReader {
  /** Absent when any may be read. */
  readonly names: ReadonlySet<string> | undefined;
  /** Every key that the conditions can look for, at any depth. */
  readonly words: ReadonlySet<string>;
  private readonly guardCase: (object: Json | undefined) => void;
  private left = 0;

  constructor(conditions: readonly Condition[]) {
    const named = conditions.every((condition) => condition.arguments);
    this.names = named ? new Set(conditions.flatMap((condition) => [...(condition.arguments ?? [])])) : undefined;
    this.words = new Set(conditions.flatMap((condition) => [...condition.words]));
    this.guardCase = caseGuard([...this.words]);
  }

  read(args: Json | undefined): Value {
    if (args && !args.isObject && args.kind !== 'null') throw new Refusal('"arguments" must be an object.');
    this.left = MAX_VALUES;
    return this.object(args, this.names);
  }

  private object(object: Json | undefined, names?: ReadonlySet<string>): Value {
    this.guardCase(object);
    const members = new Map<string, Value>();
    for (const member of object?.members ?? []) {
      if (!names || names.has(member.key)) members.set(member.key, this.value(member));
    }
    return members;
  }

  private value(json: Json): Value {
    if (--this.left < 0) throw new Refusal(`The arguments hold over ${MAX_VALUES} values, too many to check.`);
    switch (json.kind) {
      case 'object':
        return this.object(json);
      case 'array':
        return json.items.map((item) => this.value(item));
      case 'string':
        return json.string as string;
      case 'number':
        return numberOf(json.text);
      default:
        return json.kind === 'null' ? null : json.isTrue;
    }
  }
}

/** A whole number is an exact integer however it is spelled, so that `1e3` and `1000` compare alike. */
function numberOf(text: string): bigint | number {
  if (INTEGER.test(text)) return BigInt(text);
  const number = Number(text);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return Number.isInteger(number) ? BigInt(number) : number;
  throw new Refusal('A number in the arguments is too large to check exactly. Write it as a plain integer.');
}
