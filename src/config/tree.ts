/** Where a value lies in the config: keys and list positions, from the top. */
export type Path = readonly (string | number)[];

export type Mapping = Record<string, unknown>;

/** Something wrong with the config. The message never repeats a value, which might be a secret. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
}

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Lets a check read a part that may be malformed, which the schema reports. */
export function mappingOf(value: unknown): Mapping {
  return isMapping(value) ? value : {};
}

/** One value or a list of them, as a list. */
export function listOf(value: unknown): unknown[] {
  return value === undefined || value === null ? [] : [value].flat();
}

/** False for what hosts write when a key is not set, such as `"env": {}` and `"args": []`. */
export function saysSomething(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Mapping | null | undefined)?.[key], root);
}

export function mapScalars(value: unknown, change: (scalar: unknown, path: Path) => unknown, path: Path = []): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapScalars(item, change, [...path, index]));
  if (!isMapping(value)) return change(value, path);
  const entries = Object.entries(value).map(([key, item]) => [key, mapScalars(item, change, [...path, key])]);
  return Object.fromEntries(entries);
}

/** `token:abc`, with no space after the colon, and `KEY=abc` are keys to YAML. What follows the sign may be a secret. */
function withoutValue(key: string | number): string | number {
  return typeof key === 'string' ? key.replace(/([:=]).+/s, '$1…') : key;
}

export function formatPath(path: Path): string {
  const steps = path
    .map(withoutValue)
    .map((key) => (typeof key === 'string' && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`));
  return steps.join('').replace(/^\./, '');
}
