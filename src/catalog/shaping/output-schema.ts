import type { Json } from '../../json/json.ts';
import { EditableSchema, propertiesOf, type Schema } from './editable-schema.ts';
import { type FieldFilter, filterWithin, removes } from './fields.ts';

/** Keywords that a value may stop meeting once it has lost fields, or that would show those fields. */
const OUTDATED = [
  ...['const', 'enum', 'default', 'example', 'examples', 'discriminator', 'not', 'if', 'then', 'else'],
  ...['minProperties', 'dependentRequired', 'dependentSchemas', 'dependencies', 'uniqueItems', 'contains'],
  ...['unevaluatedProperties', 'unevaluatedItems'],
];
/** An array of itself has no end. */
const MAX_ARRAY_DEPTH = 8;

/** The schema of the filtered result, and the paths that lead to a field which the schema does not have. */
export function shapeOutputSchema(outputSchema: Json, filter: FieldFilter): { schema: Buffer; unknown: string[] } {
  const editable = new EditableSchema(outputSchema);
  const unknown: string[] = [];

  /** The schemas of a value and, since a path goes through arrays, of its items. */
  const throughArrays = (schemas: unknown[], depth = 0): Schema[] => {
    const branches = schemas.flatMap((schema) => editable.branchesOf(schema));
    const items = branches.flatMap((branch) => [branch.items ?? [], branch.prefixItems ?? []].flat());
    if (depth < MAX_ARRAY_DEPTH) return items.length > 0 ? [...branches, ...throughArrays(items, depth + 1)] : branches;
    for (const branch of branches) Object.assign(branch, { items: undefined, prefixItems: undefined });
    return branches;
  };

  const narrow = (schemas: unknown[], level: FieldFilter, path: string): void => {
    const branches = throughArrays(schemas);
    const isDescribed = branches.some((branch) => branch.properties);
    for (const key of level.fields.keys()) {
      const declared = branches.map(propertiesOf).flatMap((each) => (Object.hasOwn(each, key) ? [each[key]] : []));
      const inner = filterWithin(level, key);
      if (isDescribed && declared.length === 0) unknown.push(path + key);
      if (inner) narrow(declared, inner, `${path}${key}.`);
    }
    for (const branch of branches) removeFields(branch, level);
  };

  narrow([editable.root], filter, '');
  return { schema: editable.finish(), unknown };
}

function removeFields(schema: Schema, filter: FieldFilter): void {
  const properties = propertiesOf(schema);
  for (const key of Object.keys(properties)) if (removes(filter, key)) delete properties[key];
  if (Array.isArray(schema.required)) schema.required = schema.required.filter((key) => !removes(filter, key));
  // Schemas for members of any name would also have to fit those that lose fields.
  const changed = [...filter.fields.keys()].filter((key) => filterWithin(filter, key));
  if (changed.some((key) => !Object.hasOwn(properties, key)) || (changed.length > 0 && schema.patternProperties))
    Object.assign(schema, { additionalProperties: undefined, patternProperties: undefined });
  // Without the field that told two branches apart, a value may fit both.
  if (schema.oneOf) Object.assign(schema, { anyOf: schema.oneOf, oneOf: undefined });
  if (mayHaveFields(schema)) for (const keyword of OUTDATED) delete schema[keyword];
}

function mayHaveFields({ type = 'object' }: Schema): boolean {
  return [type].flat().some((each) => each === 'object' || each === 'array');
}
