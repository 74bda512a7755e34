import type { Config } from '../config/schema/config.ts';
import { Fault, unavailable } from '../protocol/errors.ts';
import { Cancellation } from '../runtime/cancellation.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { DatabaseSettings } from './database/open.ts';
import { DatabaseThread } from './database-thread.ts';
import type { RecordsQuery, Scope, UsageQuery } from './query.ts';
import { Recorder } from './recorder.ts';
import type { RecordsPage, UsageReport } from './results.ts';

const CATCH_UP_MS = 3000;
const QUERY_TIMEOUT_MS = 25_000;
const MAX_PENDING_QUERIES = 64;

export const HISTORY_OFF = 'The history is off. Set "history" to the URL of a PostgreSQL to turn it on.';

export function databaseSettings({ history, stateDir }: Pick<Config, 'history' | 'stateDir'>) {
  return history && ({ ...history, stateDir } satisfies DatabaseSettings);
}

/** Nothing is opened or waited for here, so a database that is down does not hold up the start. */
export function openHistory(config: Config, telemetry: Telemetry): History | undefined {
  const settings = databaseSettings(config);
  return settings && new History(settings, telemetry);
}

/** The audit records in SQL. Queries have a thread of their own, so that a long one holds up neither calls nor writes. */
export class History {
  private readonly recorder: Recorder;
  private readonly reader: DatabaseThread;

  constructor(
    settings: DatabaseSettings,
    private readonly telemetry: Telemetry,
  ) {
    this.recorder = new Recorder(settings, telemetry);
    this.reader = new DatabaseThread(settings);
    telemetry.audit.copyTo(this.recorder);
  }

  records(kind: 'calls' | 'events', scope: Scope, query: RecordsQuery): Promise<RecordsPage> {
    return this.read(() => this.reader.run('records', kind, scope, query));
  }

  usage(scope: Scope, query: UsageQuery): Promise<UsageReport> {
    return this.read(() => this.reader.run('usage', scope, query));
  }

  async close(): Promise<void> {
    await Promise.all([this.reader.close(), this.recorder.close()]);
  }

  private async read<T>(query: () => Promise<T>): Promise<T> {
    await this.recorder.catchUp(CATCH_UP_MS);
    if (this.reader.pendingCount >= MAX_PENDING_QUERIES) throw unavailable('The history is busy. Try again shortly.');
    const late = () => unavailable('The history did not answer in time. Ask for a shorter period, or try again.');
    try {
      return await new Cancellation().within(QUERY_TIMEOUT_MS, late, (timeout) => timeout.race(query()));
    } catch (err) {
      if (err instanceof Fault) throw err;
      this.telemetry.log.warn({ err }, 'A query of the history failed.');
      throw unavailable("The history's database is unavailable. The gateway's log has the cause.", err);
    }
  }
}
