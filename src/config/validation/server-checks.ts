import { slugOf } from '../slug.ts';
import { type Mapping, mappingOf, type Path, type Problem, saysSomething } from '../tree.ts';

const HTTP_KEYS = ['headers', 'tls', 'auth'];
const STDIO_KEYS = ['args', 'env', 'envFile', 'cwd', 'roots'];

/** RFC 9110 §5.1 and §5.5. */
const HEADER_NAME = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;
const OWN_HEADER =
  /^(connection|content-length|expect|keep-alive|transfer-encoding|upgrade|mcp-(session-id|protocol-version|method|name))$/i;

export function* checkName(name: string, path: Path): Generator<Problem> {
  if (slugOf(name) === '') yield { path, message: 'needs a name with a letter or a digit in it, for its URL' };
}

/** What the schema cannot see in one entry of `mcpServers`, as it was written. */
export function* checkServer(entry: Mapping, path: Path): Generator<Problem> {
  const isStdio = entry.command !== undefined;
  if (isStdio === ((entry.url ?? entry.openapi) !== undefined)) return;
  const [own, other] = isStdio ? ['command', 'url'] : ['url', 'command'];
  if (entry.openapi !== undefined) yield* checkOpenApi(entry, path);
  const misfit = (key: string) => ({
    path: [...path, key],
    message: `is for a server with a "${other}", and this one has a "${own}". Remove it.`,
  });
  for (const key of isStdio ? HTTP_KEYS : STDIO_KEYS) if (saysSomething(entry[key])) yield misfit(key);
  if (isStdio ? entry.type === 'http' || entry.type === 'sse' : entry.type === 'stdio') yield misfit('type');
  if (entry.type === 'sse' && entry.protocol === 'modern')
    yield { path: [...path, 'protocol'], message: 'cannot be "modern" over "sse", which only legacy servers speak' };

  const { cert, key } = mappingOf(entry.tls);
  if ((cert === undefined) !== (key === undefined))
    yield { path: [...path, 'tls'], message: 'needs both "cert" and "key", or neither' };
  for (const setting of ['url', 'openapi'])
    if ([entry[setting]].flat().some((url) => typeof url === 'string' && /^https?:\/\/[^/?#]*@/i.test(url)))
      yield {
        path: [...path, setting],
        message: 'holds a user name or password. Send an "authorization" header instead.',
      };
  yield* checkHeaders(mappingOf(entry.headers), [...path, 'headers']);
}

function* checkOpenApi({ openapi, url, type, protocol = 'auto', shared }: Mapping, path: Path): Generator<Problem> {
  if (url === undefined && !`${openapi}`.includes('://'))
    yield { path, message: 'needs "url", the address of the service, since its "openapi" is a file' };
  const bases = [url ?? []].flat().map((each) => `${each}`.replace(/^\w+:\/\/[^/?]*/, '').replace(/\/$/, ''));
  if (new Set(bases).size > 1) yield { path: [...path, 'url'], message: 'must have the same path in each address' };
  const forMcp = { type: type && type !== 'http', protocol: protocol !== 'auto', shared };
  for (const [key, isSet] of Object.entries(forMcp))
    if (isSet) yield { path: [...path, key], message: 'is for an MCP server, and this one has "openapi". Remove it.' };
}

export function* checkHeaders(headers: Mapping, parent: Path): Generator<Problem> {
  const seen = new Set<string>();
  for (const [name, value] of Object.entries(headers)) {
    const path = [...parent, name];
    // A name that is malformed is often a whole header, secret included, so it is not repeated.
    if (!HEADER_NAME.test(name))
      yield { path: parent, message: 'has a name with a space, colon or other symbol in it' };
    else if (OWN_HEADER.test(name)) yield { path, message: 'is set by the gateway. Remove it.' };
    else if (seen.has(name.toLowerCase())) yield { path, message: 'appears twice: header names ignore case' };
    else if (typeof value === 'string' && !HEADER_VALUE.test(value))
      yield { path, message: 'holds a line break, or another character that a header cannot carry' };
    seen.add(name.toLowerCase());
  }
}
