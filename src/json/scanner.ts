import { isUtf8 } from 'node:buffer';
import { Fault } from '../protocol/errors.ts';
import { OpenKeys } from './keys.ts';
import { checkedStringEnd, plainEnd, stringEnd, unexpected } from './strings.ts';

const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const ZERO = 0x30;
const NINE = 0x39;
const COLON = 0x3a;
const LETTER_E = 0x65;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
/** Four letters, read as one word. */
const [TRUE, FALS, NULL] = ['true', 'fals', 'null'].map((letters) => Buffer.from(letters).readInt32LE());

/** Keeps whatever recurses over a value far from the end of the stack, whatever the config says. */
export const MAX_DEPTH = 1024;

/** Scans never overlap, so they share these. */
const outerClosers = new Uint8Array(MAX_DEPTH);
const keys = new OpenKeys(MAX_DEPTH);

/** Is called for the outermost value, and for those inside each value that it asks about. */
export interface Observer {
  /** Returns whether to be called for what is inside. The key is the last one passed, with its quotes. */
  enter(start: number, keyStart: number, keyEnd: number): boolean;
  leave(end: number): void;
  /** Where the value ends, if an earlier scan has checked it. */
  knownEnd(start: number): number | undefined;
}

/**
 * Checks the value at `start`, and returns the offset just past it. A `strict` scan also refuses duplicate keys, bad
 * escapes and invalid UTF-8. It is one loop over local variables, since a call for each token makes it three times slower.
 */
export function scan(bytes: Buffer, start: number, observer: Observer, strict: boolean, maxDepth: number): number {
  if (strict && !isUtf8(bytes)) throw new Fault('unreadable', 'The message is not valid UTF-8.');
  const { length } = bytes;
  const words = new DataView(bytes.buffer, bytes.byteOffset, length);
  let at = start;
  let depth = 0;
  let observedDepth = 0;
  let closer = 0;
  let atKey = false;
  let keyStart = 0;
  let keyEnd = 0;
  keys.clear();

  for (;;) {
    if ((bytes[at] as number) <= SPACE) at = spaceEnd(bytes, at);
    const first = bytes[at];
    let known: number | undefined;
    if (depth === observedDepth && !atKey) {
      if (observer.enter(at, keyStart, keyEnd)) observedDepth++;
      else known = observer.knownEnd(at);
    }

    if (known !== undefined) at = known;
    else if (first === QUOTE) {
      const opening = at;
      at = plainEnd(words, at + 1, length);
      const plain = bytes[at] === QUOTE;
      if (plain) at++;
      else at = strict ? checkedStringEnd(bytes, words, at) : stringEnd(bytes, words, at);
      if (atKey) {
        keyStart = opening;
        keyEnd = at;
        if (strict) keys.add(bytes, keyStart, keyEnd, plain, depth);
        if (bytes[at] !== COLON) at = spaceEnd(bytes, at);
        if (bytes[at] !== COLON) throw unexpected(bytes, at);
        at++;
        atKey = false;
        continue;
      }
    } else if (atKey) throw unexpected(bytes, at);
    else if (first === OPEN_OBJECT || first === OPEN_ARRAY) {
      if (depth >= maxDepth) throw tooDeep(maxDepth);
      outerClosers[depth++] = closer;
      closer = first === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
      if (strict) keys.open(depth);
      if ((bytes[++at] as number) <= SPACE) at = spaceEnd(bytes, at);
      if (bytes[at] !== closer) {
        atKey = first === OPEN_OBJECT;
        continue;
      }
      closer = outerClosers[--depth] as number;
      at++;
    } else at = (first as number) > NINE ? literalEnd(bytes, words, at) : numberEnd(bytes, at);

    // A value has ended, and so may the containers around it.
    for (;;) {
      if (depth <= observedDepth) {
        observedDepth = depth;
        observer.leave(at);
        if (depth === 0) return at;
      }
      if ((bytes[at] as number) <= SPACE) at = spaceEnd(bytes, at);
      const next = bytes[at++];
      if (next === COMMA) break;
      if (next !== closer) throw unexpected(bytes, at - 1);
      if (strict) keys.close(depth);
      closer = outerClosers[--depth] as number;
    }
    atKey = closer === CLOSE_OBJECT;
  }
}

export function spaceEnd(bytes: Buffer, start: number): number {
  let at = start;
  for (; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte !== SPACE && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) break;
  }
  return at;
}

function numberEnd(bytes: Buffer, start: number): number {
  let at = bytes[start] === 0x2d ? start + 1 : start;
  at = bytes[at] === ZERO ? at + 1 : digitsEnd(bytes, at);
  if (bytes[at] === 0x2e) at = digitsEnd(bytes, at + 1);
  return ((bytes[at] as number) | 0x20) === LETTER_E ? exponentEnd(bytes, at + 1) : at;
}

function exponentEnd(bytes: Buffer, start: number): number {
  return digitsEnd(bytes, bytes[start] === 0x2b || bytes[start] === 0x2d ? start + 1 : start);
}

function digitsEnd(bytes: Buffer, start: number): number {
  let at = start;
  while (((bytes[at] as number) ^ ZERO) <= 9) at++;
  if (at === start) throw unexpected(bytes, at);
  return at;
}

function literalEnd(bytes: Buffer, words: DataView, at: number): number {
  const word = at + 4 <= bytes.length ? words.getInt32(at, true) : 0;
  if (word === TRUE || word === NULL) return at + 4;
  if (word === FALS && bytes[at + 4] === LETTER_E) return at + 5;
  throw unexpected(bytes, at);
}

function tooDeep(limit: number): Fault {
  return new Fault('invalid_request', `The JSON nests deeper than the limit of ${limit} levels.`);
}
