import { type Document, listOf, type Node, nodeOf } from './document.ts';

const MAX_EXAMPLE_LENGTH = 200;

/** Whether a schema of the document describes the bytes of a file. */
export function isBinary({ type, format, contentMediaType, contentEncoding }: Node): boolean {
  return type === 'file' || format === 'binary' || (type === undefined && !!contentMediaType && !contentEncoding);
}

/** Rewrites what OpenAPI 3.0 and older drafts say differently from JSON Schema 2020-12. */
export function modernize(schema: Node, source: Node): Node {
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (source[exclusive] !== true) continue;
    schema[exclusive] = schema[bound];
    delete schema[bound];
  }
  const examples = (source.example === undefined ? listOf(source.examples) : [source.example]).slice(0, 1);
  if (examples.length > 0 && JSON.stringify(examples).length <= MAX_EXAMPLE_LENGTH) schema.examples = examples;
  if (isBinary(source) || source.format === 'byte') {
    Object.assign(schema, { type: schema.type ?? 'string', contentEncoding: 'base64' });
    delete schema.format;
  }
  if (source.nullable !== true) return schema;
  if (schema.type) return { ...schema, type: [...new Set([schema.type, 'null'].flat())] };
  const { description, ...rules } = schema;
  return rules.$ref || rules.allOf || rules.anyOf || rules.oneOf
    ? { description, anyOf: [rules, { type: 'null' }] }
    : schema;
}

/**
 * Writes a discriminator as JSON Schema: each branch names the values that choose it. The branches may overlap, and
 * `oneOf` would then refuse every value, so it becomes `anyOf`.
 */
export function discriminate(schema: Node, source: Node, document: Document): Node {
  const { propertyName, mapping } = nodeOf(source.discriminator);
  const keyword = schema.oneOf ? 'oneOf' : 'anyOf';
  if (typeof propertyName !== 'string' || !schema[keyword] || (schema.oneOf && schema.anyOf)) return schema;
  const anyOf = listOf(schema[keyword]).map((branch, index) => {
    const { $ref } = nodeOf(listOf(source[keyword])[index]);
    if (typeof $ref !== 'string') return branch;
    const name = $ref.slice($ref.lastIndexOf('/') + 1);
    const mapped = Object.entries(nodeOf(mapping)).flatMap(([value, to]) => (to === $ref || to === name ? value : []));
    // Without a mapping the value is the schema's name, unless the branch has its own idea of it.
    const target = document.resolve({ $ref });
    const parts = [target, ...listOf(target.allOf)].map((part) => nodeOf(document.resolve(part).properties));
    const isStated = parts.map((each) => document.resolve(each[propertyName])).some((own) => own.enum || own.const);
    if (mapped.length === 0 && isStated) return branch;
    return { ...nodeOf(branch), properties: { [propertyName]: { enum: mapped.length > 0 ? mapped : [name] } } };
  });
  const { oneOf, ...rest } = schema;
  return { ...rest, anyOf };
}
