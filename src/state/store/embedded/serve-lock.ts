import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import { StateError } from '../../state-dir.ts';

const FILE = 'serve.mdb';

/**
 * Admits one `serve` to a folder, and returns the function that lets go. The lock is an open read transaction on an
 * empty database: LMDB backs those with a file lock, which the system drops however the process ends. A pid file would
 * be fooled by a reused pid, which is the rule in a container.
 */
export async function lockForServing(folder: string): Promise<() => Promise<void>> {
  const lock = openLock(folder);
  try {
    const held = lock.transactionSync(() => {
      const pid = holderOf(lock);
      if (pid === undefined) return lock.useReadTransaction();
      throw new StateError(
        `Another "portico serve" (process ${pid}) is using ${folder}. Stop it, choose another stateDir, or set redis to run replicas.`,
      );
    });
    return () => {
      held.done();
      return lock.close();
    };
  } catch (error) {
    await lock.close();
    throw error;
  }
}

/** The id of the `serve` that is using a folder, as that process's own container numbers it. */
export async function servingProcess(folder: string): Promise<number | undefined> {
  if (!existsSync(join(folder, FILE))) return undefined;
  const lock = openLock(folder);
  try {
    return holderOf(lock);
  } finally {
    await lock.close();
  }
}

function openLock(folder: string): RootDatabase {
  return open({ path: join(folder, FILE), overlappingSync: false });
}

function holderOf(lock: RootDatabase): number | undefined {
  lock.readerCheck();
  const pid = /^\s*(\d+) [0-9a-f]+ \d+$/m.exec(lock.readerList())?.[1];
  return pid === undefined ? undefined : Number(pid);
}
