import type { ToolOverride } from '../../config/schema/tools.ts';

/** The paths of `keep` or `drop` as a tree. `WHOLE` ends a path. */
export type Fields = Map<string, Fields | typeof WHOLE>;
export const WHOLE = true;

export interface FieldFilter {
  /** Whether the fields are the ones to keep, or the ones to drop. */
  readonly keeps: boolean;
  readonly fields: Fields;
}

const filters = new WeakMap<object, FieldFilter>();

export function filterOf(result: NonNullable<ToolOverride['result']>): FieldFilter {
  let filter = filters.get(result);
  if (!filter) {
    filter = { keeps: result.keep !== undefined, fields: new Map() };
    for (const path of result.keep ?? result.drop ?? []) add(filter.fields, path.split('.'));
    filters.set(result, filter);
  }
  return filter;
}

export function removes({ keeps, fields }: FieldFilter, key: string): boolean {
  return keeps ? !fields.has(key) : fields.get(key) === WHOLE;
}

/** The filter for a member's own fields, if a path goes on into it. */
export function filterWithin({ keeps, fields }: FieldFilter, key: string): FieldFilter | undefined {
  const inner = fields.get(key);
  return inner instanceof Map ? { keeps, fields: inner } : undefined;
}

function add(fields: Fields, [key = '', ...rest]: readonly string[]): void {
  const inner = rest.length === 0 ? WHOLE : (fields.get(key) ?? new Map());
  fields.set(key, inner);
  if (inner !== WHOLE) add(inner, rest);
}
