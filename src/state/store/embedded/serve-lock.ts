import { join } from 'node:path';
import { open } from 'lmdb';
import { StateError } from '../../state-dir.ts';

/**
 * Admits one `serve` to a folder, and returns the function that lets go. The lock is an open read transaction on an
 * empty database: LMDB backs those with a file lock, which the system drops however the process ends. A pid file would
 * be fooled by a reused pid, which is the rule in a container.
 */
export async function lockForServing(folder: string): Promise<() => Promise<void>> {
  const lock = open({ path: join(folder, 'serve.mdb'), overlappingSync: false });
  try {
    const held = lock.transactionSync(() => {
      lock.readerCheck();
      const pid = /^\s*(\d+) [0-9a-f]+ \d+$/m.exec(lock.readerList())?.[1];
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
