import { isPattern } from '../../../protocol/json-schema.ts';
import { discriminate, modernize } from './dialect.ts';
import { type Document, isNode, listOf, type Node, nodeOf, unescapeKey } from './document.ts';
import { numberOf } from './parse.ts';

const TYPES: readonly unknown[] = ['array', 'boolean', 'integer', 'null', 'number', 'object', 'string'];
const words = (text: string) => new Set(text.split(' '));
export const ONE_SCHEMA = words(
  'items additionalProperties unevaluatedProperties unevaluatedItems contains propertyNames not if then else',
);
export const SCHEMA_LISTS = words('allOf anyOf oneOf prefixItems');
export const SCHEMA_MAPS = words('properties patternProperties dependentSchemas');
const NUMBERS = words(
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
);
const TEXTS = words('title description format contentEncoding contentMediaType');
const ANNOTATIONS = words('$ref title description default deprecated nullable');
const DEFINITIONS = '#/$defs/';

/** The definition that a converted schema's `$ref` names. */
export function nameIn(reference: string): string {
  return reference.slice(DEFINITIONS.length);
}

/**
 * Turns a document's schemas into JSON Schema 2020-12 for what a caller sends. Keywords that are malformed, or that
 * only OpenAPI knows, are dropped. A reference stays a reference, into `$defs`, so recursion needs nothing special.
 */
export class Schemas {
  private readonly names = new Map<string, string>();
  private readonly references = new Map<string, string>();
  private readonly converted = new Map<string, Node>();

  constructor(private readonly document: Document) {}

  /** For an argument. Models fill in an argument better when its type is not behind a reference. */
  inline(schema: unknown): Node {
    const { $ref, ...own } = nodeOf(schema);
    const hasOwnRules = this.document.hasJsonSchema && Object.keys(own).some((key) => !ANNOTATIONS.has(key));
    if (typeof $ref !== 'string' || hasOwnRules) return this.convert(schema);
    return this.convert(this.document.resolve(annotationsOf(nodeOf(schema))));
  }

  /** What a converted schema means by `#/$defs/<name>`. */
  definition(name: string): Node {
    let schema = this.converted.get(name);
    if (!schema) {
      const $ref = this.references.get(name) as string;
      // This throws on a loop of references, which no validator could follow.
      this.document.resolve({ $ref });
      schema = this.convert(this.document.target($ref));
      this.converted.set(name, schema);
    }
    return schema;
  }

  /** False if a converted schema's types rule out this one. */
  allows(schema: Node, type: string, seen = new Set<unknown>()): boolean {
    const { $ref, allOf, anyOf, oneOf } = schema;
    if (schema.type) return [schema.type].flat().includes(type);
    const allows = (each: unknown) => this.allows(nodeOf(each), type, seen);
    if (typeof $ref === 'string' && !seen.has($ref) && seen.add($ref)) return allows(this.definition(nameIn($ref)));
    return listOf(allOf).every(allows) && listOf(anyOf ?? oneOf ?? [{ type }]).some(allows);
  }

  /** The document's schemas of an object's properties, through references and combinations. */
  propertiesOf(schema: unknown, keywords = ['allOf', 'anyOf', 'oneOf'], seen = new Set<unknown>()): [string, Node][] {
    const identity = nodeOf(schema).$ref ?? schema;
    if (seen.has(identity)) return [];
    seen.add(identity);
    const node = this.document.resolve(schema);
    const parts = keywords.flatMap((keyword) => listOf(node[keyword]));
    const own = Object.entries(nodeOf(node.properties)).map(([name, each]): [string, Node] => [
      name,
      nodeOf(each).readOnly === true ? nodeOf(each) : this.document.resolve(each),
    ]);
    return [...parts.flatMap((part) => this.propertiesOf(part, keywords, seen)), ...own];
  }

  /** `inherited` names the read-only properties of the object that this schema is one part of. */
  private convert(written: unknown, inherited: readonly string[] = []): Node {
    if (!isNode(written)) return written === false ? { not: {} } : {};
    const source = typeof written.$ref === 'string' && !this.document.hasJsonSchema ? annotationsOf(written) : written;
    const properties = source.properties || source.allOf ? this.propertiesOf(source, ['allOf']) : [];
    const readOnly = [...inherited, ...properties.flatMap(([name, each]) => (each.readOnly === true ? name : []))];
    const schema: Node = {};
    for (const [keyword, value] of Object.entries(source)) {
      const kept = this.keyword(keyword, value, readOnly);
      if (kept !== undefined) schema[keyword] = kept;
    }
    return modernize(discriminate(schema, source, this.document), source);
  }

  private keyword(keyword: string, value: unknown, readOnly: readonly string[]): unknown {
    if (ONE_SCHEMA.has(keyword)) return typeof value === 'boolean' ? value : this.convert(value);
    if (SCHEMA_LISTS.has(keyword))
      return nonEmpty(listOf(value).map((each) => this.convert(each, keyword === 'prefixItems' ? [] : readOnly)));
    if (SCHEMA_MAPS.has(keyword)) {
      const isKept = (name: string) => (keyword === 'patternProperties' ? isPattern(name) : !readOnly.includes(name));
      const members = Object.entries(nodeOf(value)).filter(([name]) => isKept(name));
      return Object.fromEntries(members.map(([name, each]) => [name, this.convert(each)]));
    }
    if (NUMBERS.has(keyword)) return numberOf(value);
    if (TEXTS.has(keyword)) return typeof value === 'string' && value ? value : undefined;
    switch (keyword) {
      case '$ref':
        return typeof value === 'string' ? DEFINITIONS + this.nameOf(value) : undefined;
      case 'type': {
        const types = [...new Set([value].flat())].filter((type) => TYPES.includes(type));
        return types.length > 1 ? types : types[0];
      }
      case 'required':
        return nonEmpty([...new Set(listOf(value).map(String))].filter((name) => !readOnly.includes(name)));
      case 'enum':
        return nonEmpty([...new Set(listOf(value))]);
      case 'pattern':
        return isPattern(value) ? value : undefined;
      case 'uniqueItems':
      case 'deprecated':
        return value === true || undefined;
      case 'dependentRequired':
        return isNode(value) && Object.values(value).every(Array.isArray) ? value : undefined;
      default:
        return keyword === 'const' || keyword === 'default' ? value : undefined;
    }
  }

  private nameOf(reference: string): string {
    let name = this.names.get(reference);
    if (name) return name;
    const last = unescapeKey(reference.slice(reference.lastIndexOf('/') + 1)).replace(/[^\w.-]+|^__proto__$|^$/g, '_');
    name = last;
    for (let count = 2; this.references.has(name); count++) name = `${last}_${count}`;
    this.names.set(reference, name);
    this.references.set(name, reference);
    return name;
  }
}

function annotationsOf(schema: Node): Node {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => ANNOTATIONS.has(keyword)));
}

function nonEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}
