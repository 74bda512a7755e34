import type { Json } from '../../../json/json.ts';
import { BODY_ARGUMENT, type Operation, type Parameter } from '../operation.ts';
import { METHOD_OVERRIDE, payloadOf } from './body.ts';
import { decode, type Routes } from './routes.ts';
import {
  BadArguments,
  expand,
  joinPairs,
  type Pair,
  pairsOf,
  percentEncode,
  present,
  queryEncoder,
  verbatim,
} from './styles.ts';

/** Servers and proxies resolve these, some after decoding the path, and Java's also with a `;` after them. */
const DOT_SEGMENT = /[/\\]\.\.?([/\\;]|$)/;
const HEADER_VALUE = /^[\t\x20-\x7e]*$/;
/** RFC 6265 §4.1.1. */
const COOKIE_VALUE = /^[!#-:<-[\]-~]*$/;

export interface RestRequest {
  /** With the query. */
  readonly path: string;
  /** Names are in lower case. */
  readonly headers: Record<string, string>;
  readonly body: Buffer | undefined;
  readonly cookies: readonly Pair[];
}

/** Throws `BadArguments` for arguments that the operation lacks or needs, or that would change where the request goes. */
export function requestOf(operation: Operation, args: Json | undefined, routes: Routes): RestRequest {
  checkNames(operation, args);
  const headers: Record<string, string> = {};
  const inPath = new Map<string, string>();
  const cookies: Pair[] = [];
  let { query } = operation;

  for (const parameter of operation.parameters) {
    const { argument, name, required } = parameter;
    const value = args?.get(argument);
    if (!value || value.isNull) {
      if (required) throw new BadArguments(`"${argument}" is required.`);
    } else if (parameter.refuses.includes(value.kind)) {
      throw new BadArguments(`"${argument}" cannot be an ${value.kind}.`);
    } else if (parameter.in === 'path') {
      const text = expand(name, value, parameter, percentEncode);
      if (/^(%2F|%5C)*$/.test(text))
        throw new BadArguments(`"${argument}" is part of the path, so it cannot be empty.`);
      inPath.set(name, text);
    } else if (parameter.in === 'header') {
      headers[name.toLowerCase()] = checked(expand(name, value, parameter, verbatim), HEADER_VALUE, parameter);
    } else if (parameter.in === 'cookie') {
      const encode =
        parameter.style === 'cookie' ? (text: string) => checked(text, COOKIE_VALUE, parameter) : percentEncode;
      cookies.push(...ownPairs(pairsOf(name, value, parameter, encode), parameter, operation));
    } else {
      const text = queryOf(value, parameter, operation);
      if (text) query = query ? `${query}&${text}` : text;
    }
  }

  const given = operation.body && args?.get(BODY_ARGUMENT);
  if (!given && operation.body?.required) throw new BadArguments(`"${BODY_ARGUMENT}" is required.`);
  const payload =
    operation.body && given && (!given.isNull || operation.body.required)
      ? payloadOf(operation.body, given)
      : undefined;
  if (payload) headers['content-type'] = payload.contentType;
  const path = inPath.size > 0 ? pathOf(operation, inPath, routes) : operation.path;
  return { path: query ? `${path}?${query}` : path, headers, body: payload?.bytes, cookies };
}

/** An argument that was dropped in silence could be the filter that a DELETE was meant to have. */
function checkNames({ parameters, body }: Operation, args: Json | undefined): void {
  if (args && !args.isObject) throw new BadArguments('"arguments" must be an object.');
  for (const { key } of present(args?.members ?? [])) {
    if ((body && key === BODY_ARGUMENT) || parameters.some(({ argument }) => argument === key)) continue;
    const names = [...parameters.map(({ argument }) => argument), ...(body ? [BODY_ARGUMENT] : [])];
    throw new BadArguments(
      `There is no argument "${key.slice(0, 100)}". This tool takes ${names.join(', ') || 'none'}.`,
    );
  }
}

function pathOf(operation: Operation, values: ReadonlyMap<string, string>, routes: Routes): string {
  const path = operation.path.replace(/\{([^{}]+)\}/g, (_, name) => values.get(name) as string);
  if (DOT_SEGMENT.test(decode(path)))
    throw new BadArguments('An argument in the path cannot be, or hold, "." or ".." as a segment.');
  if (routes.rival(operation, path))
    throw new BadArguments('With these arguments the path is that of another operation. Use the tool for that one.');
  return path;
}

function queryOf(value: Json, parameter: Parameter, operation: Operation): string {
  if (parameter.in === 'querystring' && parameter.style === 'json') return percentEncode(value.text);
  if (parameter.in === 'querystring' && !value.isObject) {
    const written = new URLSearchParams(value.string ?? value.text);
    return joinPairs(
      ownPairs(
        Array.from(written, ([name, text]) => [name, percentEncode(text)]),
        parameter,
        operation,
      ),
    );
  }
  return joinPairs(ownPairs(pairsOf(parameter.name, value, parameter, queryEncoder(parameter)), parameter, operation));
}

/** The keys of an exploded object become names, which must not be those of other parameters: rules may rely on them. */
function ownPairs(pairs: Pair[], parameter: Parameter, { parameters, query }: Operation): Pair[] {
  if (parameter.style === 'deepObject' || pairs.every(([name]) => name === parameter.name)) return pairs;
  const fold = (name: string) => name.replace(/\[.*/s, '').trim().toLowerCase();
  const others = parameters.filter((other) => other !== parameter && other.in === parameter.in).map(({ name }) => name);
  const taken = new Set([...others, ...new URLSearchParams(query).keys(), METHOD_OVERRIDE].map(fold));
  const clash = pairs.find(([name]) => taken.has(fold(name)));
  if (clash)
    throw new BadArguments(`"${parameter.argument}" cannot have the key "${clash[0]}", which is another parameter.`);
  return pairs;
}

function checked(text: string, allowed: RegExp, { argument, in: location }: Parameter): string {
  if (allowed.test(text)) return text;
  throw new BadArguments(`"${argument}" holds a line break, or another character that a ${location} cannot carry.`);
}
