import { unescape as unescapeUri } from 'node:querystring';
import { Json } from '../../json/json.ts';
import { toBytes } from '../../json/splice.ts';

export type Schema = Record<string, unknown>;

/** Keywords whose subschemas describe the same value as their parent. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'then', 'else'];
const DEFINITIONS = ['$defs', 'definitions'];
const DEFINITION = /^#\/(\$defs|definitions)\/[^/]+/;
/** Inlining references can multiply a schema, so it is bounded. */
const MAX_INLINED = 2000;

export function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Json);
}

export function propertiesOf({ properties }: Schema): Schema {
  return isSchema(properties) ? properties : {};
}

/** A copy of a JSON Schema in which a change to one place affects no other place that refers to the same definition. */
export class EditableSchema {
  readonly root: Schema;
  private inlined = 0;

  constructor(private readonly original: Json) {
    this.root = copyOf(original) as Schema;
  }

  /** The schema and the branches that describe the same value, with their references replaced by copies. */
  branchesOf(schema: unknown, followed: readonly unknown[] = []): Schema[] {
    if (!isSchema(schema)) return [];
    const { $ref: reference } = schema;
    const target = this.targetOf(reference);
    if (!target) {
      const inner = IN_PLACE.flatMap((keyword) => schema[keyword] ?? []);
      return [schema, ...inner.flatMap((branch) => this.branchesOf(branch, followed))];
    }
    delete schema.$ref;
    if (target.isObject && !followed.includes(reference)) this.inline(schema, copyOf(target) as Schema);
    return this.branchesOf(schema, [...followed, reference]);
  }

  /** The edited schema. Its remaining references lead to unedited definitions, and no other definition is left. */
  finish(): Buffer {
    const { $defs, definitions, ...result } = this.root;
    const kept: Record<string, Schema> = {};
    const homes = new Map<string, string>();
    const keep = (value: unknown): void => {
      if (Array.isArray(value)) value.forEach(keep);
      if (!isSchema(value)) return;
      Object.values(value).forEach(keep);
      const reference = value.$ref as string;
      if (!this.targetOf(reference)) return;
      // Some generators refer to an earlier property, which may have been edited or removed.
      const [source = reference, section] = DEFINITION.exec(reference) ?? [];
      const isNew = !homes.has(source);
      if (isNew) homes.set(source, section ? source : `#/$defs/portico${homes.size}`);
      const home = homes.get(source) as string;
      value.$ref = home + reference.slice(source.length);
      if (!isNew) return;
      const [place = '', name = ''] = keysOf(home);
      const copy = withoutRootKeywords(copyOf(this.targetOf(source) as Json));
      kept[place] = { ...kept[place], [name]: copy };
      keep(copy);
    };
    keep(result);
    // A reference by `$id` or `$anchor` may lead into any definition.
    const isNamed = /"\$(ref|dynamicRef)":\s*"(?!#[/"])/.test(this.original.text);
    const all = (section: string) => ({ ...(this.root[section] as Schema), ...kept[section] });
    const sections = isNamed ? Object.fromEntries(DEFINITIONS.map((section) => [section, all(section)])) : kept;
    return toBytes({ ...result, ...sections });
  }

  private inline(schema: Schema, copy: Schema): void {
    if (++this.inlined > MAX_INLINED) throw new Error('its schema is too complex to change');
    const target = withoutRootKeywords(copy) as Schema;
    const clashes = Object.keys(target).some((key) => key in schema && !['type', 'title', 'description'].includes(key));
    if (clashes) schema.allOf = [schema.allOf ?? [], target].flat();
    else Object.assign(schema, target, { ...schema });
  }

  private targetOf(reference: unknown): Json | undefined {
    if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
    return keysOf(reference).reduce<Json | undefined>(
      (parent, key) => parent?.get(key) ?? parent?.items[Number(key)],
      this.original,
    );
  }
}

/** RFC 6901, in a URI fragment. */
function keysOf(reference: string): string[] {
  const [, ...keys] = reference.split('/');
  return keys.map((key) => unescapeUri(key).replaceAll('~1', '/').replaceAll('~0', '~'));
}

function withoutRootKeywords(schema: unknown): unknown {
  if (!isSchema(schema) || !DEFINITIONS.concat('$schema').some((keyword) => keyword in schema)) return schema;
  const { $defs, definitions, $schema, $id, ...rest } = schema;
  return rest;
}

/** Numbers stay views of their bytes, so that large ones are not rounded. */
function copyOf(json: Json): unknown {
  if (json.isObject) return Object.fromEntries(json.members.map((member) => [member.key, copyOf(member)]));
  if (json.kind === 'array') return json.items.map(copyOf);
  return json.kind === 'number' ? json : json.parse();
}
