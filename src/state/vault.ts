import type { ZodType } from 'zod';
import type { Keys } from './keys.ts';
import type { Lifetime, Store } from './store/store.ts';

const PURPOSE = 'vault';
const PREFIX = 'vault:';

/** What `reseal` did. An unreadable record opens under none of the secrets, and is left as it is. */
export interface Resealed {
  resealed: number;
  unreadable: number;
}

/** The store's text records, encrypted and bound to their keys. One that does not open reads as absent. */
export class Vault {
  constructor(
    private readonly store: Store,
    private readonly secrets: Keys,
  ) {}

  async get(key: string): Promise<string | undefined> {
    return this.open(key, await this.store.get(PREFIX + key));
  }

  /** A record that is JSON. One that does not fit `schema` throws, since reading it as absent would lose it. */
  async read<T>(key: string, schema?: ZodType<T>): Promise<T | undefined> {
    const text = await this.get(key);
    if (text === undefined) return undefined;
    return schema ? schema.parse(JSON.parse(text)) : JSON.parse(text);
  }

  put(key: string, value: string, ttlMs?: number): Promise<void> {
    return this.store.put(PREFIX + key, this.secrets.seal(PURPOSE, key, value), ttlMs);
  }

  delete(key: string): Promise<void> {
    return this.store.delete(PREFIX + key);
  }

  async take(key: string): Promise<string | undefined> {
    return this.open(key, await this.store.take(PREFIX + key));
  }

  /** As `Store.swap`, comparing the plain text. */
  async swap(key: string, expected: string | undefined, next: string | undefined, ttlMs?: Lifetime): Promise<boolean> {
    const sealed = next === undefined ? undefined : this.secrets.seal(PURPOSE, key, next);
    for (;;) {
      const current = await this.store.get(PREFIX + key);
      if (this.open(key, current) !== expected) return false;
      if (await this.store.swap(PREFIX + key, current, sealed, ttlMs)) return true;
    }
  }

  async *keys(prefix: string): AsyncIterable<string> {
    for await (const key of this.store.keys(PREFIX + prefix)) yield key.slice(PREFIX.length);
  }

  /** A record that changes meanwhile is left alone: its writer has just sealed it. */
  async reseal(tally: Resealed): Promise<void> {
    for await (const key of this.keys('')) {
      const sealed = await this.store.get(PREFIX + key);
      if (sealed === undefined) continue;
      const value = this.open(key, sealed);
      if (value === undefined) tally.unreadable++;
      else if (await this.swap(key, value, value, 'keep')) tally.resealed++;
    }
  }

  private open(key: string, sealed: string | undefined): string | undefined {
    return sealed === undefined ? undefined : this.secrets.open(PURPOSE, key, sealed)?.toString();
  }
}
