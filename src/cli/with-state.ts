import { spawnSync } from 'node:child_process';
import type { Config } from '../config/schema/config.ts';
import { openState, type State } from '../state/state.ts';
import { Telemetry } from '../telemetry/telemetry.ts';

/** Uses the gateway's state from a command, while `serve` may be running. */
export async function withState<T>(config: Config, use: (state: State) => Promise<T>): Promise<T> {
  await avoidServingPid(config);
  const telemetry = new Telemetry({ ...config, log: { ...config.log, level: 'error' } }, 2);
  const state = await openState(config, telemetry, { alongside: true });
  return use(state).finally(() => state.close());
}

/**
 * LMDB tells processes apart by their ids, and a command in a second container on the same volume often has the same id
 * as `serve`. Such a command runs again as its own child, which has another.
 */
export async function avoidServingPid({ redis, stateDir }: Config): Promise<void> {
  if (redis) return;
  const { servingProcess } = await import('../state/store/embedded/serve-lock.ts');
  if ((await servingProcess(stateDir)) !== process.pid) return;
  const { status } = spawnSync(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { stdio: 'inherit' });
  process.exit(status ?? 1);
}
