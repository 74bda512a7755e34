import { isNode, listOf, type Node, nodeOf } from './document.ts';
import { nameIn, ONE_SCHEMA, SCHEMA_LISTS, SCHEMA_MAPS, type Schemas } from './schemas.ts';

/** A tool's definitions keep their descriptions up to this many characters, and their rules up to the second. */
const DESCRIBED_LENGTH = 16_000;
const MAX_LENGTH = 128_000;

interface Form {
  readonly schema: Node;
  readonly length: number;
}

interface Definition {
  readonly described: Form;
  readonly bare: Form;
  readonly uses: ReadonlySet<string>;
}

/**
 * Gives each tool the `$defs` that it reaches. In some documents nearly every schema reaches every other, so those
 * furthest from the arguments lose first their descriptions and then their rules, which the service still checks.
 */
export class Definitions {
  private readonly known = new Map<string, Definition>();

  constructor(private readonly schemas: Schemas) {}

  reachedFrom(schema: Node): Node | undefined {
    const names = namesUsed(schema, new Set());
    const definitions: [string, Node][] = [];
    let length = 0;
    // A set's iterator also visits what is added meanwhile, so this goes breadth first.
    for (const name of names) {
      const { described, bare, uses } = this.get(name);
      const form = length + described.length <= DESCRIBED_LENGTH ? described : bare;
      const fits = length + form.length <= MAX_LENGTH;
      definitions.push([name, fits ? form.schema : { type: bare.schema.type }]);
      if (!fits) continue;
      length += form.length;
      for (const used of uses) names.add(used);
    }
    return definitions.length > 0 ? Object.fromEntries(definitions) : undefined;
  }

  private get(name: string): Definition {
    let definition = this.known.get(name);
    if (!definition) {
      const schema = this.schemas.definition(name);
      definition = {
        described: formOf(schema),
        bare: formOf(withoutProse(schema)),
        uses: namesUsed(schema, new Set()),
      };
      this.known.set(name, definition);
    }
    return definition;
  }
}

function formOf(schema: Node): Form {
  return { schema, length: JSON.stringify(schema).length };
}

function namesUsed(schema: Node, names: Set<string>): Set<string> {
  if (typeof schema.$ref === 'string') names.add(nameIn(schema.$ref));
  mapSubschemas(schema, (each) => namesUsed(each, names));
  return names;
}

function withoutProse({ title, description, examples, ...rules }: Node): Node {
  return mapSubschemas(rules, withoutProse);
}

function mapSubschemas(schema: Node, change: (subschema: Node) => unknown): Node {
  const one = (value: unknown) => (isNode(value) ? change(value) : value);
  const members = Object.entries(schema).map(([keyword, value]) => {
    if (SCHEMA_LISTS.has(keyword)) return [keyword, listOf(value).map(one)];
    if (!SCHEMA_MAPS.has(keyword)) return [keyword, ONE_SCHEMA.has(keyword) ? one(value) : value];
    return [keyword, Object.fromEntries(Object.entries(nodeOf(value)).map(([name, each]) => [name, one(each)]))];
  });
  return Object.fromEntries(members);
}
