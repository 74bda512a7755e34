import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, open, type RootDatabase } from 'lmdb';
import { unavailable } from '../../../protocol/errors.ts';
import { OpenLock } from './open-lock.ts';

const FILE = 'state.mdb';
const PRIVATE = { permissionsMode: 0o600 };
/** LMDB keys hold 1978 bytes. A longer key is filed under its start and its hash. */
const KEY_BYTES = 1024;
const TIME_BYTES = 6;

export interface StoredRecord {
  readonly key: string;
  readonly value: string | Array<[string, string]>;
  readonly expiresAt?: number | undefined;
}

/** Records with lifetimes, in LMDB, which several processes may have open. Change them only inside `transaction`. */
export class Records {
  private readonly lock: OpenLock;
  private readonly root: RootDatabase;
  private readonly records: Database<StoredRecord, Buffer>;
  /** Keyed by expiry time and then by the record's key, so that the next to expire comes first. */
  private readonly expiries: Database<true, Buffer>;

  static existIn(folder: string): boolean {
    return existsSync(join(folder, FILE));
  }

  constructor(
    readonly folder: string,
    private readonly maxExpiring: number,
  ) {
    this.lock = new OpenLock(folder);
    [this.root, this.records, this.expiries] = this.lock.opening(() => {
      // Every write is a transaction already, and the batch of a turn would leave a failed commit's rejection unhandled.
      const root = open({ path: join(folder, FILE), eventTurnBatching: false, ...PRIVATE });
      const encodings = { encoding: 'json', keyEncoding: 'binary' } as const;
      return [
        root,
        root.openDB<StoredRecord, Buffer>({ name: 'records', ...encodings }),
        root.openDB<true, Buffer>({ name: 'expiries', ...encodings }),
      ] as const;
    });
  }

  /** Changes survive a crash once it resolves, and with `flush` a power cut. If `work` throws, none are made. */
  async transaction<R>(work: () => R, flush = false): Promise<R> {
    const commit = this.lock.committing(() => this.root.childTransaction(work));
    const result = await commit.catch(async (error) => {
      // The cause of a failed commit is a second promise, which would end the process if it were left unhandled.
      await error.commitError;
      throw error;
    });
    if (flush) await this.root.flushed;
    return result;
  }

  /** Makes what other processes have just written visible. */
  catchUp(): this {
    this.root.resetReadTxn();
    return this;
  }

  get(key: string): StoredRecord | undefined {
    const record = this.records.get(storageKeyOf(key));
    return record && isLive(record) ? record : undefined;
  }

  set(record: StoredRecord): void {
    const storageKey = storageKeyOf(record.key);
    const existed = this.remove(record.key);
    if (record.expiresAt !== undefined) {
      if (!existed && this.isFull()) throw unavailable('The store is full. Try again later.', undefined, 60);
      this.expiries.putSync(expiryOf(record.expiresAt, storageKey), true);
    }
    this.records.putSync(storageKey, record);
  }

  remove(key: string): boolean {
    const storageKey = storageKeyOf(key);
    const expiresAt = this.records.get(storageKey)?.expiresAt;
    if (expiresAt !== undefined) this.expiries.removeSync(expiryOf(expiresAt, storageKey));
    return this.records.removeSync(storageKey);
  }

  keys(prefix: string): string[] {
    const start = Buffer.from(prefix).subarray(0, KEY_BYTES);
    // No byte of UTF-8 is 0xff.
    const end = Buffer.concat([start, Buffer.of(0xff)]);
    const range = this.records.getRange(start.length > 0 ? { start, end } : {});
    return [
      ...range.filter(({ value }) => isLive(value) && value.key.startsWith(prefix)).map(({ value }) => value.key),
    ];
  }

  /** Deletes what has expired, a little at a time. */
  async sweep(): Promise<void> {
    const due = () => [...this.expiries.getKeys({ end: expiryOf(Date.now(), Buffer.alloc(0)), limit: 500 })];
    while (due().length > 0) {
      await this.transaction(() => {
        for (const expiry of due()) {
          this.records.removeSync(expiry.subarray(TIME_BYTES));
          this.expiries.removeSync(expiry);
        }
      });
    }
  }

  async close(): Promise<void> {
    await this.lock.close();
    await this.root.close();
  }

  private isFull(): boolean {
    return (this.expiries.getStats() as { entryCount: number }).entryCount >= this.maxExpiring;
  }
}

function isLive({ expiresAt }: StoredRecord): boolean {
  return expiresAt === undefined || Date.now() < expiresAt;
}

function storageKeyOf(key: string): Buffer {
  const bytes = Buffer.from(key);
  if (bytes.length <= KEY_BYTES) return bytes;
  return Buffer.concat([bytes.subarray(0, KEY_BYTES), Buffer.from(createHash('sha256').update(bytes).digest('hex'))]);
}

function expiryOf(expiresAt: number, storageKey: Buffer): Buffer {
  const time = Buffer.alloc(TIME_BYTES);
  time.writeUIntBE(Math.ceil(expiresAt), 0, TIME_BYTES);
  return Buffer.concat([time, storageKey]);
}
