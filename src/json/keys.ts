import { randomInt } from 'node:crypto';
import { Fault } from '../protocol/errors.ts';
import { decodeString } from './strings.ts';

export const MAX_MEMBERS = 100_000;
/** An object's keys, and those of the objects around it. */
const MAX_OPEN = 2 * MAX_MEMBERS;
const BUCKET_BITS = 14;
/** Without it, a caller could choose keys that share a bucket. */
const SEED = randomInt(2 ** 30);
const LONE_SURROGATE = /\p{Surrogate}/u;

export function tooManyMembers(limit: number): Fault {
  return new Fault(
    'invalid_request',
    `An object or array that the gateway reads is over the limit of ${limit} members.`,
  );
}

/**
 * The keys of the objects that a scan is inside, for finding duplicates without making a string of any key. It is a
 * hash table whose entries form a stack: an object's keys lie above its parents', and leave when it closes.
 */
export class OpenKeys {
  /** The top of the stack. Entries count from 1. */
  private top = 0;
  /** Where the top was when the container at each depth opened. */
  private readonly floors: Int32Array;
  private readonly newest = new Int32Array(2 ** BUCKET_BITS);
  private readonly older = new Int32Array(MAX_OPEN + 1);
  private readonly hashes = new Int32Array(MAX_OPEN + 1);
  private readonly starts = new Int32Array(MAX_OPEN + 1);
  private readonly ends = new Int32Array(MAX_OPEN + 1);

  constructor(deepest: number) {
    this.floors = new Int32Array(deepest + 1);
  }

  /** A scan that fails leaves its keys behind. */
  clear(): void {
    this.close(0);
  }

  open(depth: number): void {
    this.floors[depth] = this.top;
  }

  /** Adds the key between `start` and `end`, or throws if its object has it. A `plain` one has no escapes. */
  add(bytes: Buffer, start: number, end: number, plain: boolean, depth: number): void {
    const floor = this.floors[depth] as number;
    if (this.top - floor === MAX_MEMBERS || this.top === MAX_OPEN) throw tooManyMembers(MAX_MEMBERS);
    const hash = plain ? hashOf(bytes, start + 1, end - 1) : hashOfText(decodeString(bytes, start, end));
    const bucket = hash >>> (32 - BUCKET_BITS);
    const newest = this.newest[bucket] as number;
    for (let other = newest; other > floor; other = this.older[other] as number) {
      if (this.hashes[other] === hash) this.compare(bytes, start, end, other);
    }
    const entry = ++this.top;
    this.older[entry] = newest;
    this.hashes[entry] = hash;
    this.starts[entry] = start;
    this.ends[entry] = end;
    this.newest[bucket] = entry;
  }

  close(depth: number): void {
    const floor = this.floors[depth] as number;
    for (let entry = this.top; entry > floor; entry--) {
      this.newest[(this.hashes[entry] as number) >>> (32 - BUCKET_BITS)] = this.older[entry] as number;
    }
    this.top = floor;
  }

  private compare(bytes: Buffer, start: number, end: number, other: number): void {
    const key = decodeString(bytes, start, end);
    if (key !== decodeString(bytes, this.starts[other] as number, this.ends[other] as number)) return;
    throw new Fault('invalid_request', `The key ${JSON.stringify(key.slice(0, 100))} appears twice in one object.`);
  }
}

/** UTF-8 spells every lone surrogate alike, so keys made of them would share one hash whatever the seed. */
function hashOfText(text: string): number {
  const bytes = Buffer.from(text, LONE_SURROGATE.test(text) ? 'utf16le' : 'utf8');
  return hashOf(bytes, 0, bytes.length);
}

function hashOf(bytes: Buffer, start: number, end: number): number {
  let hash = SEED;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ (bytes[at] as number), 0x2c1b3c6d);
  return hash;
}
