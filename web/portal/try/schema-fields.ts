type Schema = Record<string, unknown>;

/** One argument of a tool, as a form asks for it. What no plain control can hold is typed as JSON. */
export interface SchemaField {
  readonly name: string;
  readonly kind: 'text' | 'number' | 'choice' | 'json';
  readonly required: boolean;
  readonly hint: string;
  /** For a choice: each value as JSON, and its label. */
  readonly options: readonly (readonly [string, string])[];
}

const MAX_REFERENCES = 8;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/** The fields for a tool's `inputSchema`, or `undefined` if its `properties` do not describe all that it takes. */
export function fieldsOf(inputSchema: unknown): SchemaField[] | undefined {
  const root = objectOf(inputSchema);
  const schema = resolve(root, root);
  const properties = Object.entries(objectOf(schema.properties));
  const isOpen = properties.length === 0 && (schema.additionalProperties || schema.patternProperties);
  if (schema.oneOf || schema.anyOf || schema.allOf || isOpen) return undefined;
  return properties.map(([name, property]) => ({
    name,
    required: listOf(schema.required).includes(name),
    ...controlFor(resolve(objectOf(property), root)),
  }));
}

/** The arguments as the text of a JSON object, with numbers as they were typed. An empty field is left out. */
export function argumentsOf(fields: readonly SchemaField[], values: ReadonlyMap<string, string>): string {
  const members = fields.flatMap((field) => {
    const typed = values.get(field.name) ?? '';
    const value = field.kind === 'text' ? typed : typed.trim();
    return value === '' ? [] : `\n  ${JSON.stringify(field.name)}: ${jsonOf(field, value)}`;
  });
  return `{${members.join(',')}\n}`;
}

function jsonOf({ name, kind }: SchemaField, value: string): string {
  if (kind === 'text') return JSON.stringify(value);
  if (kind === 'number' && !NUMBER.test(value)) throw new Error(`“${name}” must be a number, such as 12 or 0.5.`);
  try {
    JSON.parse(value);
    return value;
  } catch {
    throw new Error(`“${name}” must be JSON, with straight quotes (") around text.`);
  }
}

function controlFor(schema: Schema): Omit<SchemaField, 'name' | 'required'> {
  const [type, ...otherTypes] = [schema.type].flat().filter((each) => each !== 'null');
  const only = otherTypes.length === 0 ? type : undefined;
  const values = 'const' in schema ? [schema.const] : listOf(schema.enum ?? (only === 'boolean' && [true, false]));
  const plain = only === 'string' ? 'text' : only === 'number' || only === 'integer' ? 'number' : 'json';
  const kind = values.length > 0 ? 'choice' : plain;
  const example =
    only === 'array' ? 'A JSON list, such as ["a", "b"].' : only === 'object' ? 'A JSON object.' : 'JSON.';
  const hints = [
    typeof schema.description === 'string' && schema.description,
    kind === 'json' && example,
    typeof schema.format === 'string' && `Format: ${schema.format}.`,
    schema.default != null && `Default: ${JSON.stringify(schema.default)}.`,
  ];
  const labelOf = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
  return {
    kind,
    hint: hints.filter(Boolean).join(' '),
    options: values.map((value) => [JSON.stringify(value), labelOf(value)]),
  };
}

/** Follows local references, and unwraps "this or null", which is how Pydantic and Zod write an optional value. */
function resolve(schema: Schema, root: Schema, depth = 0): Schema {
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  const branches = listOf(anyOf ?? oneOf ?? allOf).filter((branch) => objectOf(branch).type !== 'null');
  const path = typeof $ref === 'string' && $ref.startsWith('#/') ? $ref.split('/').slice(1) : undefined;
  const referred = path?.reduce<unknown>((at, key) => objectOf(at)[key], root);
  const inner = referred ?? (branches.length === 1 && !own.properties ? branches[0] : undefined);
  return inner && depth < MAX_REFERENCES ? { ...resolve(objectOf(inner), root, depth + 1), ...own } : schema;
}

function objectOf(value: unknown): Schema {
  return typeof value === 'object' && value !== null ? (value as Schema) : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
