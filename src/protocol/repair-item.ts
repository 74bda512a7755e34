import { z } from 'zod';
import { Json } from '../json/json.ts';
import { Splice } from '../json/splice.ts';
import { Fault } from './errors.ts';
import { DELIVERY_METHODS } from './extensions/events.ts';
import { skillProblem } from './extensions/skills.ts';
import { mirrorsOf } from './http/param-headers.ts';
import { compiles } from './json-schema.ts';
import { LISTS, type ListMethod } from './methods.ts';

/** What to do with one field: keep it, remove it, write another value, or withhold the item for a reason. */
type Action = 'keep' | 'remove' | { readonly value: unknown } | { readonly withhold: string };
type Field = (value: Json, splice: Splice) => Action;
type Fields = Readonly<Record<string, Field>>;

const isString = (value: Json) => value.kind === 'string';
/** PHP writes an empty object as `[]`, and Lua an empty array as `{}`. */
const isBlank = (value: Json) =>
  value.isNull || /^(\[\s*\]|\{\s*\})$/.test(value.end - value.start < 32 ? value.text : '');
const isDateTime = z.iso.datetime({ offset: true });

/** A field that only describes the item, which is still usable without it. */
const optional =
  (isValid: (value: Json) => boolean): Field =>
  (value) =>
    isValid(value) ? 'keep' : 'remove';
const oneOf =
  (...names: string[]) =>
  (value: Json) =>
    names.includes(value.string ?? '');
const text = optional(isString);
const object =
  (fields: Fields): Field =>
  (value, splice) =>
    value.isObject ? repairFields(value, fields, splice) : 'remove';
/** Rules may decide by these, so a wrong one is not guessed at. */
const strictly =
  (kind: Json['kind'], field: Field = () => 'keep'): Field =>
  (value, splice) => {
    if (value.kind === kind) return field(value, splice);
    return isBlank(value) ? 'remove' : { withhold: `its "${value.key}" is not of type ${kind}` };
  };
const eachOf =
  (required: string, fields: Fields): Field =>
  (list, splice) => {
    if (!list.items.every((item) => item.get(required)?.kind === 'string')) {
      return { withhold: `one of its "${list.key}" has no "${required}"` };
    }
    return list.items.map((item) => repairFields(item, fields, splice)).find((action) => action !== 'keep') ?? 'keep';
  };
const strings: Field = (value) => {
  if (isString(value)) return { value: [value] };
  return value.kind === 'array' && value.items.every(isString) ? 'keep' : 'remove';
};

const icons = eachOf('src', { mimeType: text, sizes: strings, theme: optional(oneOf('light', 'dark')) });
const COMMON: Fields = {
  title: text,
  description: text,
  _meta: optional((value) => value.isObject),
  icons: (value, splice) => (value.kind === 'array' && icons(value, splice) === 'keep' ? 'keep' : 'remove'),
};
const RESOURCE: Fields = {
  ...COMMON,
  mimeType: text,
  size: optional(({ number }) => Number.isFinite(number)),
  annotations: object({
    audience: optional((value) => value.kind === 'array' && value.items.every(oneOf('user', 'assistant'))),
    priority: optional(({ number = -1 }) => number >= 0 && number <= 1),
    lastModified: optional(({ string }) => isDateTime.safeParse(string).success),
  }),
};
const INPUT_SCHEMA: Fields = {
  $schema: text,
  properties: (properties, splice) => {
    if (!properties.isObject)
      return isBlank(properties) ? { value: {} } : { withhold: 'its "properties" is not an object' };
    for (const schema of properties.members) {
      if (schema.isObject || schema.kind === 'boolean') continue;
      if (!isBlank(schema)) return { withhold: `its property "${schema.key}" has no schema` };
      splice.replace(schema, {});
    }
    return 'keep';
  },
  required: (value, splice) => {
    const action = strings(value, splice);
    const isMeaningless = isBlank(value) || value.kind === 'boolean';
    return action !== 'remove' || isMeaningless ? action : { withhold: 'its "required" is not a list of names' };
  },
};
const hint = strictly('boolean');
const REQUIRED: Partial<Record<ListMethod, string[]>> = {
  'tools/list': ['inputSchema'],
  'events/list': ['delivery', 'inputSchema', 'payloadSchema'],
};
const FIELDS: Record<ListMethod, Fields> = {
  'tools/list': {
    ...COMMON,
    inputSchema: repairInputSchema,
    outputSchema: optional((schema) => schema.isObject && compiles(schema.parse())),
    annotations: strictly(
      'object',
      object({ title: text, readOnlyHint: hint, destructiveHint: hint, idempotentHint: hint, openWorldHint: hint }),
    ),
    execution: object({ taskSupport: optional(oneOf('required', 'optional', 'forbidden')) }),
  },
  'prompts/list': {
    ...COMMON,
    arguments: strictly('array', eachOf('name', { title: text, description: text, required: strictly('boolean') })),
  },
  'resources/list': RESOURCE,
  'resources/templates/list': RESOURCE,
  'skills/list': {},
  'events/list': {
    ...COMMON,
    delivery: repairDelivery,
    inputSchema: repairInputSchema,
    payloadSchema: (schema) => (schema.isObject ? 'keep' : { value: {} }),
  },
};

/**
 * Makes one item of a list acceptable to the official clients, which drop a whole list over a single bad item. Returns
 * the same `definition` if it is valid, a repaired copy if its meaning is plain, or else the reason to withhold it.
 */
export function repairItem(method: ListMethod, definition: Json): Json | string {
  const { key, kind } = LISTS[method];
  if (!definition.get(key)?.string) return `it has no "${key}"`;
  const missing = REQUIRED[method]?.find((field) => !definition.get(field));
  if (missing) return `it has no "${missing}"`;
  let item: Json;
  try {
    // A view of its own, so that the index which is built here is not kept with the list.
    item = Json.readStrictly(definition.bytes);
  } catch (error) {
    return Fault.from(error).message;
  }
  if (kind === 'skill') return skillProblem(item.parse()) ?? definition;
  const splice = new Splice(item);
  const action = repairFields(item, FIELDS[method], splice);
  if (typeof action === 'object' && 'withhold' in action) return action.withhold;
  if (item.get('name')?.kind !== 'string') splice.set(item, 'name', item.get(key));
  return splice.changed ? Json.read(splice.toBytes()) : definition;
}

function repairFields(parent: Json, fields: Fields, splice: Splice): Action {
  for (const member of parent.members) {
    const action = Object.hasOwn(fields, member.key) ? (fields[member.key] as Field)(member, splice) : 'keep';
    if (action === 'keep') continue;
    if (action === 'remove') splice.remove(parent, member.key);
    else if ('value' in action) splice.replace(member, action.value);
    else return action;
  }
  return 'keep';
}

/** A mode that the gateway does not know would bring events that no policy sees. */
function repairDelivery({ items }: Json): Action {
  const known = items.filter(oneOf(...Object.keys(DELIVERY_METHODS)));
  if (known.length === 0) return { withhold: 'it has no known mode of "delivery"' };
  return known.length === items.length ? 'keep' : { value: known };
}

/** Arguments are always an object, so a schema that allows one means the same with that as its only type. */
function repairInputSchema(schema: Json, splice: Splice): Action {
  if (isBlank(schema)) return { value: { type: 'object' } };
  const type = schema.get('type');
  const allowsObject = !type || type.isNull || [type, ...type.items].some(oneOf('object'));
  if (!schema.isObject || !allowsObject) return { withhold: 'its inputSchema is not of type "object"' };
  if (type?.string !== 'object') splice.set(schema, 'type', 'object');
  const mirrors = mirrorsOf(schema);
  return typeof mirrors === 'string' ? { withhold: mirrors } : repairFields(schema, INPUT_SCHEMA, splice);
}
