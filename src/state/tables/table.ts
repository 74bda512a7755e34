import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Row, TableRows } from './table-rows.ts';

/** How long a deletion is remembered, so that a replica that missed it does not write the entry back. */
const TOMBSTONE_MS = 30 * 86_400_000;

export interface TableOptions {
  /** Encrypts the values. Keys stay readable. */
  sealed?: boolean;
  /** Writes back what the store has lost. Without it, an emptied store empties the table. */
  restore?: boolean;
}

export interface WriteOptions {
  /** Writes only if the entry has this `etag` or, with `null`, only if there is none. */
  ifMatch?: string | null | undefined;
  /** In milliseconds since the epoch. */
  expiresAt?: number | undefined;
}

interface Entry extends Row {
  readonly text: string;
}

/** A durable map of JSON values, of which every replica holds a copy. A value keeps its identity until it changes. */
export class Table<T> {
  private copy = new Map<string, Entry>();
  private readonly listeners = new Set<(key: string) => void>();
  /** Reads and writes go one at a time, so that a slow read cannot undo a later write. */
  private readonly queue = new SerialQueue();
  private recheckAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly rows: TableRows,
    private readonly options: TableOptions,
    private readonly log: Log,
  ) {}

  get(key: string): T | undefined {
    const entry = this.copy.get(key);
    return entry && !expired(entry) ? (entry.value as T | undefined) : undefined;
  }

  /** An opaque text that changes whenever the entry does. */
  etag(key: string): string | undefined {
    return this.get(key) === undefined ? undefined : this.copy.get(key)?.revision.toString(36);
  }

  *entries(): IterableIterator<[string, T]> {
    for (const key of this.copy.keys()) {
      const value = this.get(key);
      if (value !== undefined) yield [key, value];
    }
  }

  /** `false` means that `ifMatch` did not hold. This replica's copy has the change on return. */
  put(key: string, value: T, options: WriteOptions = {}): Promise<boolean> {
    return this.queue.run(this.rows.name, () => this.write(key, value, options));
  }

  delete(key: string, { ifMatch }: Pick<WriteOptions, 'ifMatch'> = {}): Promise<boolean> {
    return this.queue.run(this.rows.name, () =>
      this.write(key, undefined, { ifMatch, expiresAt: Date.now() + TOMBSTONE_MS }),
    );
  }

  /** Calls `listener` for each entry that is added, changed or removed, by any replica. Returns a function that stops it. */
  onChange(listener: (key: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Reads the store now, for a reader that cannot wait for the next poll. */
  async refresh(): Promise<void> {
    await this.queue.run(this.rows.name, () => this.load());
  }

  /** False after a write of its own or an expiry: the store must then be read even if its version looks the same. */
  get isSettled(): boolean {
    return Date.now() < this.recheckAt;
  }

  private async write(key: string, value: T | undefined, { ifMatch, expiresAt }: WriteOptions): Promise<boolean> {
    // The swap shows whether the copy was current, so the usual write reads nothing.
    let stored = this.copy.get(key)?.text;
    for (let fresh = false; ; fresh = true) {
      if (ifMatch === undefined || ifMatch === (this.etag(key) ?? null)) {
        const revision = Math.max(Date.now(), (this.copy.get(key)?.revision ?? 0) + 1);
        const text = this.rows.encode(key, { revision, expiresAt, value }, this.options.sealed ?? false);
        if (await this.rows.swap(key, stored, text)) {
          this.copy.set(key, this.entry(key, text));
          this.recheckAt = 0;
          this.announce(key);
          return true;
        }
      } else if (fresh) return false;
      stored = (await this.load()).get(key);
    }
  }

  private async load(): Promise<Map<string, string>> {
    const stored = await this.rows.read();
    const before = this.copy;
    const after = new Map<string, Entry>();
    const repairs: Array<[key: string, text: string | undefined]> = [];

    for (const key of new Set([...stored.keys(), ...before.keys()])) {
      const ours = before.get(key);
      const text = stored.get(key);
      let entry = text === undefined ? undefined : text === ours?.text ? ours : this.entry(key, text);
      if (this.options.restore && ours && ours.revision > (entry?.revision ?? 0)) entry = ours;
      if (entry && expired(entry)) entry = undefined;
      if (entry) after.set(key, entry);
      if (entry?.text !== text) repairs.push([key, entry?.text]);
    }

    this.copy = after;
    this.recheckAt = Number.POSITIVE_INFINITY;
    for (const [key, entry] of after) {
      this.recheckAt = Math.min(this.recheckAt, entry.expiresAt ?? this.recheckAt);
      if (entry.value !== before.get(key)?.value) this.announce(key);
    }
    for (const [key, entry] of before) if (!after.has(key) && entry.value !== undefined) this.announce(key);

    if (repairs.length > 0) this.recheckAt = 0;
    for (const [key, text] of repairs) await this.rows.swap(key, stored.get(key), text);
    return stored;
  }

  private entry(key: string, text: string): Entry {
    const row = this.rows.decode(key, text);
    const known = this.copy.get(key);
    // Resealing changes the text and nothing else.
    if (known?.revision === row.revision && JSON.stringify(known.value) === JSON.stringify(row.value)) {
      return { ...known, text };
    }
    if (row.sealed !== undefined && row.value === undefined) {
      this.log.error({ table: this.rows.name, key }, 'A stored entry opens under none of the secrets, and is ignored.');
    }
    return { ...row, text };
  }

  private announce(key: string): void {
    for (const listener of this.listeners) {
      try {
        listener(key);
      } catch (err) {
        this.log.error({ err, table: this.rows.name, key }, 'A change to a table could not be applied.');
      }
    }
  }
}

function expired({ expiresAt }: Row): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now();
}
