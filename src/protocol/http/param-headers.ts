import type { Json } from '../../json/json.ts';
import type { HeaderFields } from '../call.ts';
import { decodeHeaderValue, encodeHeaderValue, mismatch } from './headers.ts';

export const PARAM_PREFIX = 'mcp-param-';

/** A tool argument that `x-mcp-header` mirrors into a header. */
export interface Mirror {
  readonly header: string;
  readonly path: readonly string[];
}

const ANNOTATION = 'x-mcp-header';
const TOKEN = /^[!#$%&'*+.^_`|~\dA-Za-z-]+$/;
const MIRRORED_TYPES: readonly unknown[] = ['string', 'integer', 'boolean'];
const DECIMAL = /^-?\d+(\.\d+)?([eE][+-]?\d+)?$/;
/** Keywords whose values are instances, where `x-mcp-header` is just a key. */
const DATA_KEYWORDS = new Set(['const', 'default', 'enum', 'examples']);
const SCHEMA_MAPS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);

/** The mirrors of an input schema, or the reason why its annotations are invalid. */
export function mirrorsOf(schema: Json): Mirror[] | string {
  const mirrors: Mirror[] = [];
  if (!schema.bytes.includes(ANNOTATION)) return mirrors;
  return collect(schema.parse(), [], mirrors) ?? mirrors;
}

/** `path` is absent once the walk has left the chain of `properties`. */
function collect(schema: unknown, path: string[] | undefined, mirrors: Mirror[]): string | undefined {
  if (typeof schema !== 'object' || schema === null) return undefined;
  for (const [keyword, value] of Object.entries(schema)) {
    let problem: string | undefined;
    if (keyword === ANNOTATION) problem = add(value, (schema as { type?: unknown }).type, path, mirrors);
    else if (SCHEMA_MAPS.has(keyword)) {
      for (const [name, child] of Object.entries(value ?? {})) {
        problem ??= collect(child, keyword === 'properties' && path ? [...path, name] : undefined, mirrors);
      }
    } else if (!DATA_KEYWORDS.has(keyword)) problem = collect(value, undefined, mirrors);
    if (problem) return problem;
  }
  return undefined;
}

function add(name: unknown, type: unknown, path: string[] | undefined, mirrors: Mirror[]): string | undefined {
  if (typeof name !== 'string' || !TOKEN.test(name)) return `${ANNOTATION} is not a valid header name`;
  if (!path?.length) return `${ANNOTATION} "${name}" is not reached through "properties" alone`;
  const types = [type].flat().filter((each) => each !== 'null');
  if (types.length === 0 || !types.every((each) => MIRRORED_TYPES.includes(each))) {
    return `${ANNOTATION} "${name}" is on a property that is not a string, integer or boolean`;
  }
  const header = PARAM_PREFIX + name.toLowerCase();
  if (mirrors.some((mirror) => mirror.header === header)) return `${ANNOTATION} "${name}" is used twice`;
  mirrors.push({ header, path });
  return undefined;
}

function valueAt(args: Json | undefined, { path }: Mirror): Json | undefined {
  const value = path.reduce((parent, key) => parent?.get(key), args);
  return value?.kind === 'string' || value?.kind === 'number' || value?.kind === 'boolean' ? value : undefined;
}

function textOf(value: Json): string {
  return value.string ?? (Number.isSafeInteger(value.number) ? String(value.number) : value.text);
}

export function deriveParamHeaders(mirrors: readonly Mirror[], args: Json | undefined): HeaderFields {
  const headers: Record<string, string> = {};
  for (const mirror of mirrors) {
    const value = valueAt(args, mirror);
    if (value) headers[mirror.header] = encodeHeaderValue(textOf(value));
  }
  return headers;
}

/** Throws `header_mismatch` unless every mirrored argument agrees with its header. */
export function checkParamHeaders(mirrors: readonly Mirror[], args: Json | undefined, headers: HeaderFields): void {
  for (const mirror of mirrors) {
    const value = valueAt(args, mirror);
    const sent = headers[mirror.header];
    const argument = `the argument "${mirror.path.join('.')}"`;
    if (sent === undefined) {
      if (value) throw mismatch(`${mirror.header} is missing, and must mirror ${argument}.`);
      continue;
    }
    const text = decodeHeaderValue(mirror.header, sent);
    const numeric = Number.isSafeInteger(value?.number) && DECIMAL.test(text);
    if (!value || (numeric ? Number(text) !== value.number : text !== textOf(value))) {
      throw mismatch(`${mirror.header} does not match ${argument}.`);
    }
  }
}
