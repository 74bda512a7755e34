import { unescape as unescapeUri } from 'node:querystring';
import type { Json } from '../../json/json.ts';

/** Picks among the branches of an `anyOf`, `oneOf` or `if` when the value does not settle which one applies. */
export type Choose = (branches: Json[]) => Json[];

/**
 * The given parts of a tool's JSON Schema, with all that they bring in for `value` by `$ref`, `allOf` and their
 * branches. It validates nothing: a branch is ruled out only by its type, or by a property with a fixed value.
 */
export function subschemasOf(given: readonly Json[], root: Json, value: Json | undefined, choose: Choose): Json[] {
  const found = new Set(given);
  for (const schema of found) {
    const more = [...referenced(schema, root), ...(schema.get('allOf')?.items ?? [])];
    for (const keyword of ['anyOf', 'oneOf']) {
      const branches = schema.get(keyword)?.items.filter((branch) => mayFit(branch, root, value)) ?? [];
      more.push(...(branches.length > 1 ? choose(branches) : branches));
    }
    if (schema.get('if')) more.push(...choose(['then', 'else'].flatMap((keyword) => schema.get(keyword) ?? [])));
    for (const each of more) found.add(each);
  }
  return [...found];
}

/** What the schemas of an object say of one of its members. */
export function ofMember(schemas: readonly Json[], key: string): Json[] {
  return schemas.flatMap((schema) => schema.get('properties')?.get(key) ?? schema.get('additionalProperties') ?? []);
}

/** What the schemas of an array say of one of its items. Drafts before 2020-12 write a tuple as a list in `items`. */
export function ofItem(schemas: readonly Json[], index: number): Json[] {
  return schemas.flatMap((schema) => {
    const items = schema.get('items');
    return (schema.get('prefixItems') ?? items)?.items[index] ?? (items?.isObject ? items : []);
  });
}

/** Whether the schema's `type` allows a kind of JSON value. `undefined` when it names no type. */
export function allowsKind(schema: Json, kind: string): boolean | undefined {
  const type = schema.get('type');
  return type && [type, ...type.items].some(({ string }) => (string === 'integer' ? 'number' : string) === kind);
}

/** Only references within the document are followed. */
function referenced(schema: Json, root: Json): Json[] {
  const [head, ...path] = schema.get('$ref')?.string?.split('/') ?? [];
  if (head !== '#') return [];
  let found: Json | undefined = root;
  for (const part of path) {
    const key = unescapeUri(part).replaceAll('~1', '/').replaceAll('~0', '~');
    found = found?.get(key) ?? found?.items[Number(key)];
  }
  return found ? [found] : [];
}

function mayFit(branch: Json, root: Json, value: Json | undefined): boolean {
  return [branch, ...referenced(branch, root)].every((schema) => {
    if (!value) return schema.get('type')?.string !== 'null';
    const differs = (property: Json) => {
      const fixed = property.get('const')?.string;
      return fixed !== undefined && fixed !== (value.get(property.key)?.string ?? fixed);
    };
    return allowsKind(schema, value.kind) !== false && !schema.get('properties')?.members.some(differs);
  });
}
