import { posix } from 'node:path';
import { glob } from './glob.ts';

const MAX_URI_LENGTH = 16 * 1024;
const HEAD = /^[a-z][a-z\d+.-]*:(\/\/[^/?#]*)?/i;
const HEAD_BEFORE_STAR = /^[a-z][a-z\d+.-]*:(\/\/[^/?#*]*)?/i;
const SCHEME_AND_PATH = /^([a-z][a-z\d+.-]*:(?:\/\/)?)?(.*)$/is;
const QUERY = /[?#].*/s;

/** `partly`: servers could read the URI in several ways, and only some of them match. */
export type Match = boolean | 'partly';

let latest = { uri: '', whole: [''], paths: [''] };

/**
 * A URI is forwarded as it was written, and servers differ in how far they normalise it. So globs are tried on each
 * reading: with and without dot segments, doubled slashes and the query.
 */
export function uriGlob(patterns: readonly string[]): (uri: string) => Match {
  const matches = glob(patterns.flatMap((pattern) => [...readingsOf(pattern), plain(pattern, HEAD_BEFORE_STAR)]));
  const namesQuery = glob(patterns.filter((pattern) => QUERY.test(pattern)).flatMap(readingsOf));
  return (uri) => {
    if (uri.length > MAX_URI_LENGTH) return 'partly';
    // Every rule asks about the same URI in turn.
    if (latest.uri !== uri) latest = { uri, whole: readingsOf(uri), paths: readingsOf(uri.replace(QUERY, '')) };
    const { whole, paths } = latest;
    if (whole.every(namesQuery) || (whole.every(matches) && paths.every(matches))) return true;
    const some = whole.some(matches) || paths.some((path) => matches(path) || matches(path.replace(/\/$/, '')));
    return some && 'partly';
  };
}

/** The reading that a condition gets as `name`. */
export function normaliseUri(uri: string): string {
  return uri.length > MAX_URI_LENGTH ? uri : resolved(plain(URL.parse(uri)?.href ?? uri));
}

/** Servers disagree on where `..` leads, so no one reading of such a URI can stand for it. */
export function climbs(uri: string): boolean {
  return /[/\\]\.\.([/\\?#]|$)/.test(decoded(decoded(uri)).replace(/\s/g, ''));
}

function readingsOf(uri: string): string[] {
  const spellings = [plain(uri), plain(URL.parse(uri)?.href ?? uri)];
  return [...new Set([...spellings, ...spellings.map(resolved)])];
}

/** RFC 3986 §6.2.2.1 and §6.2.2.2. */
function plain(uri: string, head = HEAD): string {
  return decoded(uri).replace(head, (found) => found.toLowerCase());
}

/** What a server gets that decodes once more and takes all after the scheme for a file's path. */
function resolved(uri: string): string {
  const [, scheme = '', path = ''] = SCHEME_AND_PATH.exec(decoded(uri)) as RegExpExecArray;
  return scheme + (path && posix.normalize(path.replaceAll('\\', '/')));
}

function decoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString()).normalize();
}
