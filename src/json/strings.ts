import { Fault } from '../protocol/errors.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const QUOTES = 0x22222222;
const BACKSLASHES = 0x5c5c5c5c;
const LETTER_U = 0x75;
const SIMPLE_ESCAPES = byteSet('"\\/bfnrt');
const HEX_DIGITS = byteSet('0123456789abcdefABCDEF');

/** How far a string is walked, before a native search for its next quote is worth trying. */
const WALK = 128;
/** Where escaped quotes come closer than this, a search for each costs more than walking the next stretch. */
const SHORT_LEAP = 64;
const STRETCH = 1024;
const MAX_REMEMBERED_LENGTH = 48;

/** Walks toward the next quote, backslash or control character, four bytes at a time. It may stop short of it. */
export function plainEnd(words: DataView, start: number, length: number): number {
  const last = Math.min(start + WALK, length - 4);
  let at = start;
  for (; at <= last; at += 4) {
    const word = words.getInt32(at, true);
    // Flipping a bit puts the quote next to the control characters. Only the bytes that we look for borrow.
    const found = (((word ^ 0x02020202) - 0x21212121) | ((word ^ BACKSLASHES) - 0x01010101)) & ~word & 0x80808080;
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
  return at;
}

/** The offset just past the string that goes on at `start`. Its escapes and control characters are checked. */
export function checkedStringEnd(bytes: Buffer, words: DataView, start: number): number {
  const { length } = bytes;
  for (let at = start; at < length; at = plainEnd(words, at, length)) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) return at + 1;
    if (byte < 0x20) throw unexpected(bytes, at);
    at = byte === BACKSLASH ? escapeEnd(bytes, at) : at + 1;
  }
  throw unexpected(bytes, length);
}

/** As `checkedStringEnd`, but it looks only at quotes. Most of a large result's time goes here. */
export function stringEnd(bytes: Buffer, words: DataView, start: number): number {
  for (let at = start; ; ) {
    const quote = bytes.indexOf(QUOTE, at);
    if (quote < 0) throw unexpected(bytes, bytes.length);
    let backslashes = 0;
    while (bytes[quote - backslashes - 1] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
    const stretch = quote - at < SHORT_LEAP ? STRETCH : 0;
    at = textEnd(words, quote + 1, Math.min(quote + stretch, bytes.length - 8));
  }
}

/** Walks eight bytes at a time, for as long as each quote among them is certainly text. */
function textEnd(words: DataView, start: number, last: number): number {
  let at = start;
  while (at <= last && isText(words, at) && isText(words, at + 4)) at += 8;
  return at;
}

/** Whether each quote among the four bytes at `at` follows exactly one backslash. In doubt, it says no. */
function isText(words: DataView, at: number): boolean {
  const quotes = suspects(words.getInt32(at, true), QUOTES);
  if (quotes === 0) return true;
  const escaped = matches(words.getInt32(at - 1, true), BACKSLASHES);
  return (quotes & (~escaped | suspects(words.getInt32(at - 2, true), BACKSLASHES))) === 0;
}

/** As `matches` for a pattern in ASCII, and cheaper, since it may also mark a byte that follows a match. */
function suspects(word: number, pattern: number): number {
  return ((word ^ pattern) - 0x01010101) & ~word & 0x80808080;
}

/** The top bit of each byte in which two words are equal. */
function matches(word: number, pattern: number): number {
  const difference = word ^ pattern;
  return ~(((difference & 0x7f7f7f7f) + 0x7f7f7f7f) | difference) & 0x80808080;
}

function escapeEnd(bytes: Buffer, at: number): number {
  if (SIMPLE_ESCAPES[bytes[at + 1] as number]) return at + 2;
  if (bytes[at + 1] !== LETTER_U) throw unexpected(bytes, at + 1);
  for (let i = at + 2; i < at + 6; i++) if (!HEX_DIGITS[bytes[i] as number]) throw unexpected(bytes, i);
  return at + 6;
}

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) set[byte] = 1;
  return set;
}

export function unexpected(bytes: Buffer, at: number): Fault {
  const problem = at < bytes.length ? `has an unexpected character at byte ${at}` : 'ends too early';
  return new Fault('unreadable', `The message is not valid JSON: it ${problem}.`);
}

/** Keys and method names recur on every call. Recognising one here is cheaper than asking Node to decode it. */
const SLOTS = 1024;
const recent: string[] = new Array(SLOTS).fill('');
const spellings = Buffer.alloc(SLOTS * MAX_REMEMBERED_LENGTH);

/** Decodes the string whose quotes are at `start` and `end - 1`. */
export function decodeString(bytes: Buffer, start: number, end: number): string {
  const length = end - start - 2;
  const ends = (bytes[start + 1] as number) * 31 + (bytes[end - 2] as number);
  const slot = (length * 131 + ends + (bytes[start + 1 + (length >> 1)] as number) * 7) & (SLOTS - 1);
  const spelling = slot * MAX_REMEMBERED_LENGTH;
  const known = recent[slot] as string;
  if (known.length === length) {
    let i = 0;
    while (i < length && spellings[spelling + i] === bytes[start + 1 + i]) i++;
    if (i === length) return known;
  }
  let text: string;
  try {
    text = JSON.parse(bytes.toString('utf8', start, end));
  } catch {
    throw new Fault('unreadable', `The message is not valid JSON: it has a malformed string at byte ${start}.`);
  }
  if (text.length === length && length <= MAX_REMEMBERED_LENGTH) {
    recent[slot] = text;
    for (let i = 0; i < length; i++) spellings[spelling + i] = bytes[start + 1 + i] as number;
  }
  return text;
}
