import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';

const FILE = 'open.mdb';
const PRIVATE = { permissionsMode: 0o600 };

interface Batch {
  readonly held: Promise<void>;
  readonly commits: Array<Promise<unknown>>;
}

/**
 * Keeps one process from opening the records while another commits to them. On opening, LMDB reads the id of the last
 * transaction and stores it for all processes without taking its write lock, which undoes a commit made in between.
 * The lock is the write lock of a database that stays empty, so the system drops it however the process ends.
 */
export class OpenLock {
  private readonly lock: RootDatabase;
  private next: Batch | undefined;
  private released: Promise<unknown> = Promise.resolve();

  constructor(folder: string) {
    this.lock = open({ path: join(folder, FILE), noSync: true, overlappingSync: false, ...PRIVATE });
  }

  opening<R>(work: () => R): R {
    return this.lock.transactionSync(work);
  }

  /** Commits that wait together share one hold, so LMDB still batches them. */
  committing<R>(work: () => Promise<R>): Promise<R> {
    this.next ??= this.batch();
    const commit = this.next.held.then(work);
    this.next.commits.push(commit);
    return commit;
  }

  async close(): Promise<void> {
    await this.released;
    await this.lock.close();
  }

  private batch(): Batch {
    const commits: Batch['commits'] = [];
    const held = new Promise<void>((resolve, reject) => {
      const hold = () => {
        this.next = undefined;
        resolve();
        return Promise.allSettled(commits);
      };
      // Letting go between batches gives a process that waits to open its turn.
      this.released = this.released
        .then(() => this.lock.transaction(hold))
        .catch((error) => {
          if (this.next?.commits === commits) this.next = undefined;
          reject(error);
        });
    });
    return { held, commits };
  }
}
