import { LRUCache } from 'lru-cache';
import type { TokenVerdict } from './verdict.ts';

interface Entry<V> {
  readonly header: string;
  readonly verdict: V;
}

/** Shorter headers are their own keys. */
const LONG_HEADER = 160;
const TAIL = 32;

/** Verdicts by `Authorization` header, bounded in number and in the length of their headers. */
export class VerdictCache<V extends TokenVerdict> {
  private readonly entries: LRUCache<string, Entry<V>>;

  constructor(max: number, characters: number, ttl?: number) {
    this.entries = new LRUCache({ max, ttl, maxSize: characters, sizeCalculation: ({ header }) => header.length });
  }

  get size(): number {
    return this.entries.size;
  }

  get(header: string): V | undefined {
    const entry = this.entries.get(keyOf(header));
    return entry?.header === header ? entry.verdict : undefined;
  }

  set(header: string, verdict: V): void {
    this.entries.set(keyOf(header), { header, verdict });
  }

  clear(): void {
    this.entries.clear();
  }
}

/** A long token is keyed by its end, which is part of its signature, so that a call does not hash all of it. */
function keyOf(header: string): string {
  return header.length > LONG_HEADER ? header.slice(-TAIL) : header;
}
