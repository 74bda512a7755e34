type Schema = Record<string, unknown>;
type Check = (value: unknown, root: Schema, schema: Schema) => boolean;

const TYPES: readonly unknown[] = ['array', 'boolean', 'integer', 'null', 'number', 'object', 'string'];

const isObject = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isString = (value: unknown) => typeof value === 'string';
const isNumber = (value: unknown) => typeof value === 'number';
const isNames = (value: unknown) => Array.isArray(value) && value.every(isString);
const isList: Check = (value, root) => Array.isArray(value) && value.every((each) => isSchema(each, root));
const isMap: Check = (value, root) => isObject(value) && Object.values(value).every((each) => isSchema(each, root));
const keywords = (names: string, check: Check) => names.split(' ').map((name) => [name, check] as const);

const KEYWORDS = new Map<string, Check>([
  ...keywords('additionalItems additionalProperties contains propertyNames not if then else', isSchema),
  ...keywords('allOf anyOf oneOf', isList),
  ...keywords('properties $defs definitions', isMap),
  ...keywords('minimum maximum exclusiveMinimum exclusiveMaximum multipleOf', isNumber),
  ...keywords('minLength maxLength minItems maxItems minProperties maxProperties', isNumber),
  ...keywords('$schema $id format', isString),
  ['required', isNames],
  ['uniqueItems', (value) => typeof value === 'boolean'],
  ['type', (value) => [value].flat().every((type) => TYPES.includes(type))],
  ['enum', (value) => Array.isArray(value) && value.length > 0],
  ['items', (value, root, schema) => isList([value].flat(), root, schema)],
  ['pattern', isPattern],
  [
    'patternProperties',
    (value, root, schema) => isMap(value, root, schema) && Object.keys(value as Schema).every(isPattern),
  ],
  ['$ref', resolves],
  // OpenAPI's "nullable" is understood only beside a type, and draft 4's "id" not at all.
  [
    'nullable',
    (value, _, { type }) =>
      [type ?? []].flat().length > 0 && (value === true || (value === false && ![type].flat().includes('null'))),
  ],
  ['id', () => false],
]);

/**
 * Whether a host's validator can compile a JSON Schema. The official 1.x client compiles every output schema when it
 * lists tools, and fails the whole list if one throws. Compiling them here too would take milliseconds for each tool.
 */
export function compiles(schema: unknown): boolean {
  return isObject(schema) && isSchema(schema, schema);
}

function isSchema(schema: unknown, root: Schema): boolean {
  if (!isObject(schema)) return typeof schema === 'boolean';
  return Object.entries(schema).every(([keyword, value]) => KEYWORDS.get(keyword)?.(value, root, schema) ?? true);
}

export function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === 'string' && new RegExp(pattern, 'u').unicode;
  } catch {
    return false;
  }
}

/** Hosts fetch nothing, so a reference must point into the schema itself, or name one of its anchors or ids. */
function resolves(reference: unknown, root: Schema): boolean {
  if (typeof reference !== 'string') return false;
  if (reference !== '#' && !reference.startsWith('#/')) {
    const [id = '', anchor = ''] = reference.split('#');
    const names = namesIn(root);
    return names.has(reference) || (id === '' ? names.has(anchor) : names.has(id));
  }
  try {
    const keys = reference
      .split('/')
      .slice(1)
      .map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'));
    const target = keys.reduce((parent: unknown, key) => (parent as Schema)[key], root);
    return isObject(target) ? target.$ref !== reference : typeof target === 'boolean';
  } catch {
    return false;
  }
}

const NAMES = new WeakMap<Schema, Set<unknown>>();

/** The ids and anchors that a schema defines. */
function namesIn(root: Schema): Set<unknown> {
  let names = NAMES.get(root);
  if (names) return names;
  names = new Set(Array.from(JSON.stringify(root).matchAll(/"\$(?:id|anchor)":"([^"]+)"/g), ([, name]) => name));
  NAMES.set(root, names);
  return names;
}
