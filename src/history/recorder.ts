import { Counter } from 'prom-client';
import { backoffMs } from '../runtime/backoff.ts';
import { SerialQueue } from '../runtime/serial-queue.ts';
import { waitAtMost } from '../runtime/timeout.ts';
import type { AuditSink } from '../telemetry/audit.ts';
import { gauge } from '../telemetry/metrics/gauges.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { DatabaseSettings } from './database/open.ts';
import { DatabaseThread } from './database-thread.ts';
import { Backlog } from './write/backlog.ts';
import { lineOf } from './write/batch.ts';

const WRITE_INTERVAL_MS = 1000;
const MAX_RETRY_MS = 5000;
const EXPIRY_INTERVAL_MS = 60_000;
const CLOSE_TIMEOUT_MS = 2000;
const MAX_QUEUED_FLUSHES = 16;
/** PostgreSQL's classes of errors in the data itself, which no retry would fix. */
const BAD_DATA = /^(22|54)\w{3}$/;

/** Takes audit records on the request path, and stores them in the background. */
export class Recorder implements AuditSink {
  private readonly thread: DatabaseThread;
  private readonly backlog: Backlog;
  private readonly turns = new SerialQueue();
  private readonly stored: Counter;
  private readonly dropped: Counter;
  private timer: NodeJS.Timeout | undefined;
  private expireAt = 0;
  private failures = 0;
  private dropping = false;

  constructor(
    settings: DatabaseSettings,
    private readonly telemetry: Pick<Telemetry, 'log' | 'registry'>,
  ) {
    this.thread = new DatabaseThread(settings);
    this.backlog = new Backlog(settings.buffer);
    const { registry } = telemetry;
    const counter = (name: string, help: string) => new Counter({ name, help, registers: [registry] });
    this.stored = counter('portico_history_stored_total', 'Records stored in the history.');
    this.dropped = counter('portico_history_dropped_total', 'Records that the history lost. They are still on stdout.');
    gauge(registry, 'portico_history_waiting', 'Records that wait for the database.', () => this.backlog.count);
    gauge(registry, 'portico_history_up', '0 while writes to the history fail.', () => Number(this.failures === 0));
    this.schedule();
  }

  add(time: number, caller: string, fields: string): void {
    if (this.backlog.add(lineOf(time, caller, fields))) return;
    this.dropped.inc();
    if (!this.dropping) this.telemetry.log.error('The history is dropping records, because history.buffer is full.');
    this.dropping = true;
  }

  /** Stores the records that wait now, and deletes some that have expired. Never rejects. */
  flush(): Promise<void> {
    return this.turns.run('', async () => {
      try {
        // Deleting comes first, since it may make room in a full database. It also shows that an idle one is back.
        if (performance.now() >= this.expireAt || (this.failures > 0 && this.backlog.count === 0)) {
          this.expireAt = performance.now() + EXPIRY_INTERVAL_MS;
          if (await this.thread.run('expire')) this.expireAt = 0;
        }
        for (let left = this.backlog.count; left > 0; ) left -= await this.storeBatch();
        if (this.failures > 0) this.telemetry.log.info('The history is being written again.');
        this.failures = 0;
        this.dropping = false;
      } catch (err) {
        if (this.failures++ === 0) this.telemetry.log.error({ err }, 'The history cannot be written. Records wait.');
      }
    });
  }

  /** Lets a query see this replica's latest records, unless the database is failing or slow. */
  async catchUp(ms: number): Promise<void> {
    if (this.failures === 0 && this.turns.length('') < MAX_QUEUED_FLUSHES) await waitAtMost(this.flush(), ms);
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.expireAt = Number.POSITIVE_INFINITY;
    await waitAtMost(this.flush(), CLOSE_TIMEOUT_MS);
    const lost = this.backlog.count;
    if (lost > 0)
      this.telemetry.log.error({ lost }, 'Some records did not reach the history before the gateway stopped.');
    await this.thread.close();
  }

  private schedule(): void {
    const write = async () => {
      await this.flush();
      if (this.timer) this.schedule();
    };
    this.timer = setTimeout(write, backoffMs(this.failures, WRITE_INTERVAL_MS, MAX_RETRY_MS)).unref();
  }

  private async storeBatch(): Promise<number> {
    let counter = this.stored;
    try {
      await this.thread.run('store', this.backlog.peek());
    } catch (err) {
      if (!BAD_DATA.test(String((err as { code?: unknown }).code))) throw err;
      this.telemetry.log.error({ err }, 'The database refused a batch of records, which is dropped.');
      counter = this.dropped;
    }
    const count = this.backlog.shift();
    counter.inc(count);
    return count;
  }
}
