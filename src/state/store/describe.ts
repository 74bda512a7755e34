import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pino } from 'pino';
import { MetricsRegistry } from '../../telemetry/metrics/durations.ts';
import { openState, type State, type StateConfig } from '../state.ts';
import { WRITE_CHECK } from './write-health.ts';

export interface StoreReport {
  readonly ok: boolean;
  readonly summary: string;
  /** What to fix. With `ok`, these are warnings. */
  readonly advice: string[];
}

/** Opens the store as `serve` would, for `portico check`. It never throws, and creates no folder or secret. */
export async function describeStore(config: StateConfig): Promise<StoreReport> {
  const folder = resolve(config.stateDir);
  if (!config.redis && !existsSync(join(folder, 'state.mdb'))) {
    return { ok: true, summary: `Embedded state, which "portico serve" will create in ${folder}`, advice: [] };
  }
  let state: State | undefined;
  try {
    state = await openState(
      config,
      { log: pino({ enabled: false }), registry: new MetricsRegistry() },
      { alongside: true },
    );
    const opened = state;
    await opened.whenReachable(() => opened.store.put(WRITE_CHECK, '', 1));
    const { summary, warnings } = await opened.whenReachable(() => opened.describe());
    return { ok: true, summary, advice: warnings };
  } catch (error) {
    const { message } = error as Error;
    if (/\bOOM\b|\bMISCONF\b|no space/i.test(message))
      return { ok: false, summary: message, advice: ['Give the store more memory or disk space.'] };
    const advice = config.redis
      ? [
          'Check the address, the password and TLS under "redis". An ACL user needs the keys and channels of the prefix.',
        ]
      : [];
    return { ok: false, summary: message, advice };
  } finally {
    await state?.close();
  }
}
