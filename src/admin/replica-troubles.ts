import type { Store } from '../state/store/store.ts';
import type { Trouble } from './schemas/troubles.ts';

/** What of the config file is not in effect on this replica. */
export interface ConfigStatus {
  /** Why the last reload was rejected. */
  readonly rejected?: readonly string[];
  /** Why a changed file was not applied by itself. */
  readonly held?: readonly string[];
  /** Why servers of the file are left out. */
  readonly serverErrors?: readonly string[];
  /** The sections that have changed, and are read only at the start. */
  readonly needsRestart?: readonly string[];
}

/** Every replica shares its troubles with each heartbeat, so they are kept small. */
const MAX_DETAILS = 20;

/** The troubles that one replica can have while others do not. */
export function replicaTroubles(config: ConfigStatus, { problem }: Store): Trouble[] {
  const troubles: Trouble[] = [];
  const add = (details: readonly string[] | undefined, trouble: Trouble) => {
    if (details?.length) troubles.push({ ...trouble, details: details.slice(0, MAX_DETAILS) });
  };
  add(problem && [problem.reason], {
    kind: problem?.full ? 'store_full' : 'store_unavailable',
    severity: 'error',
    message: `The store is ${problem?.full ? 'full' : 'unavailable'}. No one can sign in, and nothing can be changed.`,
  });
  add(config.rejected, {
    kind: 'config_rejected',
    severity: 'error',
    message: 'The config file was rejected. The previous config is still running.',
    fix: 'Correct the file and save it again.',
  });
  add(config.held, {
    kind: 'restart_needed',
    severity: 'warning',
    message: "A change to the config is not applied, because a server's callers could have made it.",
    fix: 'Check the file, then send SIGHUP or restart the gateway.',
  });
  add(config.serverErrors, {
    kind: 'server_left_out',
    severity: 'error',
    message: 'Some servers of the config file are not served.',
  });
  add(config.needsRestart, {
    kind: 'restart_needed',
    severity: 'warning',
    message: 'Some sections of the config file have changed, and take effect after a restart.',
  });
  return troubles;
}
