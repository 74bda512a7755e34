import { Json } from '../../json/json.ts';
import { Splice } from '../../json/splice.ts';
import { Refusal } from '../refusal.ts';
import { allowsKind, ofItem, ofMember, subschemasOf } from './subschemas.ts';

const EMPTY = Json.read(Buffer.from('{}'));
const MAX_VISITS = 100_000;
const MAX_DEPTH = 64;
const MAX_READINGS = 32;

/** A value that a tool's schema supplies, because the call leaves it out. */
export interface Default {
  /** The object in the arguments that lacks it. */
  readonly object: Json;
  readonly key: string;
  readonly value: Json;
  /** As a person reads it: `targets[0].env`. */
  readonly path: string;
}

/** What of the arguments matters to the reader. */
export interface Interest {
  /** The top-level names. Absent: all. */
  readonly names: ReadonlySet<string> | undefined;
  /** Names at any depth. */
  readonly words: ReadonlySet<string>;
}

const declaresDefaults = new WeakMap<Json, boolean>();

/**
 * The defaults that a server may apply to these arguments, as one list for each way to read its schema. The first
 * holds what is certain. Others follow where the schema leaves it open which branch of a union applies, or whether the
 * server builds an object that was left out from the defaults of its members, as Pydantic's `default_factory` does.
 */
export function defaultsOf(args: Json | undefined, definition: Json, interest?: Interest): Default[][] {
  const schema = definition.get('inputSchema');
  if (!schema) return [[]];
  if (!declaresDefaults.has(schema)) declaresDefaults.set(schema, schema.bytes.includes('"default"'));
  if (!declaresDefaults.get(schema)) return [[]];
  const given = !args || args.kind === 'null' ? EMPTY : args;
  const walk = new Walk(schema, interest);
  const readings: Default[][] = [];
  for (; walk.reading < walk.readings; walk.reading++) readings.push(walk.within(given, [schema], '', 0));
  return readings;
}

/** The arguments as the server will have them. */
export function withDefaults(args: Json | undefined, defaults: readonly Default[]): Json | undefined {
  if (defaults.length === 0) return args;
  const splice = new Splice(args && args.kind !== 'null' ? args : EMPTY);
  for (const { object, key, value } of defaults) splice.set(object, key, value);
  return Json.read(splice.toBytes());
}

class Walk {
  /** In reading 0 nothing uncertain is filled in, and in reading n each union takes its nth branch. */
  reading = 0;
  readings = 1;
  private visits = 0;

  constructor(
    private readonly root: Json,
    private readonly interest: Interest | undefined,
  ) {}

  within(value: Json, given: readonly Json[], path: string, depth: number): Default[] {
    if (given.length === 0 || !(value.isObject || value.kind === 'array')) return [];
    const schemas = this.expand(given, value, depth);
    if (!value.isObject) {
      return value.items.flatMap((item, i) => this.within(item, ofItem(schemas, i), `${path}[${i}]`, depth + 1));
    }
    const members = new Map(value.members.map((member) => [member.key, member]));
    const declared = schemas.flatMap((schema) => schema.get('properties')?.members.map(({ key }) => key) ?? []);
    const keys = (depth === 0 && this.interest?.names) || new Set([...declared, ...members.keys()]);
    return [...keys].flatMap((key) => {
      const [member, own, at] = [members.get(key), ofMember(schemas, key), path ? `${path}.${key}` : key];
      if (member && member.kind !== 'null') return this.within(member, own, at, depth + 1);
      // Where null is no valid value, a server that accepts it takes it for an absent one.
      if (member && this.expand(own, member, depth).some((schema) => allowsKind(schema, 'null'))) return [];
      const filled = declared.includes(key) && this.absent(own, depth + 1);
      return filled ? [{ object: value, key, value: filled, path: at }] : [];
    });
  }

  /** What takes the place of a member that was left out. */
  private absent(given: readonly Json[], depth: number): Json | undefined {
    const schemas = this.expand(given, undefined, depth);
    const stated = schemas.find((schema) => schema.get('default'))?.get('default');
    if (stated?.kind === 'null') return undefined;
    const open = schemas.every((schema) => !schema.get('required')?.items.length);
    if (!stated && !open) return undefined;
    // A schema that refers to itself would be filled for ever.
    if (schemas.some((schema) => this.filling.has(schema))) return stated;
    for (const schema of schemas) this.filling.add(schema);
    const inner = this.within(stated ?? EMPTY, given, '', depth);
    for (const schema of schemas) this.filling.delete(schema);
    if (stated) return withDefaults(stated, inner);
    const matters = inner.some(({ key }) => this.interest?.words.has(key) ?? true);
    return matters && this.choose([true])[0] ? withDefaults(EMPTY, inner) : undefined;
  }

  private readonly filling = new Set<Json>();

  private expand(given: readonly Json[], value: Json | undefined, depth: number): Json[] {
    if (++this.visits > MAX_VISITS || depth > MAX_DEPTH || this.readings > MAX_READINGS) {
      throw new Refusal("The arguments and the tool's schema are too complex to work out its defaults.");
    }
    return subschemasOf(given, this.root, value, this.choose);
  }

  private readonly choose = <T>(options: T[]): T[] => {
    this.readings = Math.max(this.readings, options.length + 1);
    return this.reading === 0 ? [] : options.slice((this.reading - 1) % options.length).slice(0, 1);
  };
}
