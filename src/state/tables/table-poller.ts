import { Fault } from '../../protocol/errors.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Keys } from '../keys.ts';
import type { Store } from '../store/store.ts';
import type { Resealed } from '../vault.ts';
import { Table, type TableOptions } from './table.ts';
import { ROWS, TableRows, VERSIONS } from './table-rows.ts';

const POLL_MS = 250;

/** Keeps every table's copy current by polling one value. Pub/sub would drop changes. */
export class TablePoller {
  private readonly followed: Array<{ name: string; table: Table<unknown>; version: string | undefined }> = [];
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly store: Store,
    private readonly keys: Keys,
    private readonly log: Log,
  ) {}

  async open<T>(name: string, options: TableOptions): Promise<Table<T>> {
    const table = new Table<T>(new TableRows(name, this.store, this.keys), options, this.log);
    // Read first: a change that slips in before the rows are read then costs a reload, and is not missed.
    const version = (await this.store.fields(VERSIONS)).get(name);
    await table.refresh();
    this.followed.push({ name, table, version });
    this.timer ??= setTimeout(() => this.poll(), POLL_MS).unref();
    return table;
  }

  async reseal(tally: Resealed): Promise<void> {
    for await (const key of this.store.keys(ROWS)) {
      await new TableRows(key.slice(ROWS.length), this.store, this.keys).reseal(tally);
    }
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private async poll(): Promise<void> {
    // The store reports its own outages, and the copies serve meanwhile.
    const versions = await this.store.fields(VERSIONS).catch(() => undefined);
    for (const followed of versions ? this.followed : []) {
      const version = versions?.get(followed.name);
      if (version === followed.version && followed.table.isSettled) continue;
      try {
        await followed.table.refresh();
      } catch (err) {
        if (err instanceof Fault) continue;
        this.log.error({ err, table: followed.name }, 'A table could not be read. Its last copy stays in use.');
      }
      followed.version = version;
    }
    if (!this.closed) this.timer?.refresh();
  }
}
