import { isUtf8 } from 'node:buffer';
import { Fault } from '../errors.ts';

export const JSON_TYPE = 'application/json';
export const SSE_TYPE = 'text/event-stream';

export const EITHER_TYPE = `${JSON_TYPE}, ${SSE_TYPE}`;

const PREFIX = '=?base64?';
const SUFFIX = '?=';
const PLAIN = /^(?:[\x21-\x7e](?:[\x20-\x7e]*[\x21-\x7e])?)?$/;
const LEGAL = /^[\t\x20-\x7e]*$/;

function isWrapped(value: string): boolean {
  return value.startsWith(PREFIX) && value.endsWith(SUFFIX);
}

/** Streamable HTTP, "Value Encoding". */
export function encodeHeaderValue(value: string): string {
  return PLAIN.test(value) && !isWrapped(value) ? value : `${PREFIX}${Buffer.from(value).toString('base64')}${SUFFIX}`;
}

export function decodeHeaderValue(header: string, value: string): string {
  if (!LEGAL.test(value)) throw mismatch(`${header} has characters that must be Base64-encoded.`);
  if (!isWrapped(value)) return value;
  const encoded = value.slice(PREFIX.length, -SUFFIX.length);
  const bytes = Buffer.from(encoded, 'base64');
  // Node skips what is not Base64, so only a value that survives the round trip was well formed.
  if (bytes.toString('base64') !== encoded || !isUtf8(bytes)) throw mismatch(`${header} is not Base64 of UTF-8 text.`);
  return bytes.toString();
}

export function mismatch(problem: string): Fault {
  return new Fault('header_mismatch', `Header mismatch: ${problem}`);
}

/** The type and subtype of a `Content-Type`, in lower case. */
export function mediaType(header: string | string[] | undefined): string {
  if (header === JSON_TYPE) return header;
  return (String(header ?? '').split(';')[0] as string).trim().toLowerCase();
}

/** RFC 9110 §12.5.1: the most specific range that matches decides, and `q=0` refuses. */
export function accepts(header: string | undefined, type: string): boolean {
  if (!header || header === EITHER_TYPE) return true;
  const ranges = header.split(',');
  for (const wanted of [type, type.replace(/\/.*/, '/*'), '*/*']) {
    const range = ranges.find((each) => mediaType(each) === wanted);
    if (range !== undefined) return !/;\s*q=0(\.0*)?\s*(;|$)/i.test(range);
  }
  return false;
}
