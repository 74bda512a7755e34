import { BODY_ARGUMENT, isJsonType, type Parameter, type Serialization } from '../operation.ts';
import { type Document, type Node, nodeOf, textOf, Unusable } from './document.ts';
import type { Schemas } from './schemas.ts';
import { DELIMITER } from './upgrade.ts';

const QUERY_STYLES = ['form', 'spaceDelimited', 'pipeDelimited', 'deepObject'];
/** The styles of each location, its default first. Where two parameters share a name, the earlier location keeps it. */
const STYLES: Record<Parameter['in'], string[]> = {
  path: ['simple', 'label', 'matrix'],
  query: QUERY_STYLES,
  querystring: ['form'],
  header: ['simple'],
  cookie: ['form', 'cookie'],
};
const LOCATIONS = Object.keys(STYLES);
const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|' };
/** RFC 9110 §5.6.2. */
export const TOKEN = /^[!#$%&'*+.^_`|~\dA-Za-z-]+$/;
/** Headers that frame or authenticate a request, or by which proxies and frameworks choose its host, path or method. */
const RESERVED_HEADER =
  /^(accept(-encoding)?|authorization|connection|content-(type|length|encoding)|cookie|expect|forwarded|host|keep-alive|proxy(-.*)?|te|trailer|transfer-encoding|upgrade|x-forwarded-.*|x-real-ip|x-(original|rewrite)-ur[il]|x-(http-)?method(-override)?)$/;

/** The names that the server's entry gives a value, so that no caller may. */
export type Supplied = Partial<Record<Parameter['in'], readonly string[]>>;

export interface Argument {
  readonly parameter: Parameter;
  readonly schema: Node;
}

export function serializationOf(node: Node, styles = QUERY_STYLES): Serialization {
  const written = styles.find((each) => each === node.style) ?? (styles[0] as string);
  const style = written in DELIMITERS ? 'form' : written;
  const explode = typeof node.explode === 'boolean' ? node.explode : written === 'form' || written === 'cookie';
  const delimiter = DELIMITERS[written] ?? (node[DELIMITER] as string | undefined);
  return { style, explode, delimiter, allowReserved: node.allowReserved === true };
}

/** `written` has the path's parameters and then the operation's, which replace them. */
export function argumentsOf(
  written: readonly unknown[],
  path: string,
  { document, schemas, supplied }: { document: Document; schemas: Schemas; supplied: Supplied },
  hasBody: boolean,
): Argument[] {
  const inPath = Array.from(path.matchAll(/\{([^{}]+)\}/g), ([, name]) => name as string);
  const undeclared = inPath.map((name) => ({ name, in: 'path', schema: { type: 'string' } }));
  const declared = new Map<string, Node>();
  for (const node of [...undeclared, ...written].map((each) => document.resolve(each))) {
    const location = node.in as Parameter['in'];
    if (!LOCATIONS.includes(location) || (typeof node.name !== 'string' && typeof node.name !== 'number'))
      throw new Unusable('has a parameter with no "name", or whose "in" is not path, query, header or cookie');
    const name = location === 'header' ? foldHeader(String(node.name)) : String(node.name);
    const isUnused = location === 'path' ? !inPath.includes(name) : location === 'header' && RESERVED_HEADER.test(name);
    if (isUnused || supplied[location]?.includes(name)) continue;
    if ((location === 'header' || location === 'cookie') && !TOKEN.test(name))
      throw new Unusable(`has the ${location} "${node.name}", which is not a valid name for one`);
    declared.set(`${location} ${name}`, node);
  }

  const nodes = [...declared.values()].sort((a, b) => LOCATIONS.indexOf(`${a.in}`) - LOCATIONS.indexOf(`${b.in}`));
  const names = new Set(nodes.map(({ name }) => String(name)));
  const taken = new Set(hasBody ? [BODY_ARGUMENT] : []);
  return nodes.map((node) => {
    const [name, location] = [String(node.name), node.in as Parameter['in']];
    let argument = name;
    while (taken.has(argument) || (argument !== name && names.has(argument))) argument = `${location}_${argument}`;
    taken.add(argument);

    const [mediaType, media] = Object.entries(nodeOf(node.content))[0] ?? [];
    const schema = schemas.inline(mediaType ? document.resolve(media).schema : node.schema);
    const serialization = serializationOf(node, STYLES[location]);
    const style = mediaType && isJsonType(mediaType) ? 'json' : serialization.style;
    const required = location === 'path' || node.required === true;
    const refuses = style === 'json' ? [] : ['object', 'array'].filter((type) => !schemas.allows(schema, type));
    return {
      parameter: { argument, name, in: location, required, refuses, ...serialization, style },
      schema: {
        ...schema,
        description: textOf(node.description) ?? schema.description,
        deprecated: node.deprecated === true || schema.deprecated,
      },
    };
  });
}

/** CGI and the frameworks that follow it read `X_Key` as `X-Key`. */
export function foldHeader(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}
