import type { ArgumentOverride } from '../../config/schema/tools.ts';
import type { Json } from '../../json/json.ts';
import { EditableSchema, isSchema, propertiesOf, type Schema } from './editable-schema.ts';

type Overrides = readonly (readonly [name: string, override: ArgumentOverride])[];

/** The JSON types that each argument of a tool may have. Empty where its schema names none. */
export type ArgumentTypes = ReadonlyMap<string, readonly unknown[]>;

export function isFixed({ value, from }: ArgumentOverride): boolean {
  return value !== undefined || from !== undefined;
}

export function argumentTypesOf(inputSchema: Json): ArgumentTypes {
  const editable = new EditableSchema(inputSchema);
  const types = new Map<string, unknown[]>();
  for (const branch of editable.branchesOf(editable.root)) {
    for (const [name, property] of Object.entries(propertiesOf(branch))) {
      const stated = editable.branchesOf(property).flatMap(({ type = [], nullable }) => [type, nullable ? 'null' : []]);
      types.set(name, [...(types.get(name) ?? []), ...stated.flat()]);
    }
  }
  return types;
}

export function fitsTypes(value: unknown, types: readonly unknown[]): boolean {
  const kind = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return types.length === 0 || types.includes(kind) || (Number.isInteger(value) && types.includes('integer'));
}

/** The schema with new descriptions and defaults. With `hideFixed`, it also lacks the fixed arguments. */
export function shapeInputSchema(inputSchema: Json, overrides: Overrides, hideFixed: boolean): Buffer {
  const editable = new EditableSchema(inputSchema);
  for (const branch of editable.branchesOf(editable.root)) {
    const properties = propertiesOf(branch);
    for (const [name, override] of overrides) {
      const { description, default: fallback } = override;
      const isHidden = hideFixed && isFixed(override);
      if (isHidden || fallback !== undefined) makeOptional(branch, name);
      if (!Object.hasOwn(properties, name)) continue;
      const property = isSchema(properties[name]) ? properties[name] : {};
      if (description !== undefined) property.description = description;
      if (fallback !== undefined) property.default = structuredClone(fallback);
      if (isHidden) delete properties[name];
      else properties[name] = property;
    }
  }
  return editable.finish();
}

function makeOptional(schema: Schema, name: string): void {
  const without = (names: unknown) => (Array.isArray(names) ? names.filter((each) => each !== name) : names);
  schema.required = without(schema.required);
  for (const dependents of [schema.dependentRequired, schema.dependencies].filter(isSchema)) {
    for (const [key, names] of Object.entries(dependents)) dependents[key] = without(names);
  }
}
