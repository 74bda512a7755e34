import { LRUCache } from 'lru-cache';
import type { Lookup } from '../lookup.ts';
import type { Fetch } from './fetch.ts';

const MAX_REMEMBERED = 50_000;

/** `slow`: it outlasted the short wait. `unresponsive`: it outlasted the timeout. */
type Pace = 'slow' | 'unresponsive';

interface Paces {
  /** A fetch has outlasted the short wait, and none has ended since. */
  overdue: boolean;
  readonly byMethod: Map<string, Pace>;
}

/** Remembers which servers are slow to answer, so that each is waited for once and not by everyone. */
export class Responsiveness {
  /** By server and, for private fetches, caller: one caller's trouble says little about the rest. */
  private readonly paces = new LRUCache<string, Paces>({ max: MAX_REMEMBERED });

  isSlow(lookup: Lookup): boolean {
    return this.about(lookup).some(({ overdue, byMethod }) => overdue || byMethod.has(lookup.method));
  }

  isUnresponsive(lookup: Lookup): boolean {
    return this.about(lookup).some(({ byMethod }) => byMethod.get(lookup.method) === 'unresponsive');
  }

  /** Times a fetch. A first one may have a process to start or a session to open, so it does not count as slow. */
  async observe(lookup: Lookup, fetch: Fetch, isFirst: boolean, onTimeout: () => void): Promise<void> {
    const key = `${lookup.server.id} ${lookup.owner ?? ''}`;
    const settles = (wait: Promise<unknown>) => wait.then(Boolean, () => true);
    const note = (overdue: boolean, pace: Pace | undefined) => {
      const paces = this.paces.get(key) ?? { overdue, byMethod: new Map() };
      paces.overdue = overdue;
      if (pace) paces.byMethod.set(lookup.method, pace);
      else paces.byMethod.delete(lookup.method);
      if (overdue || paces.byMethod.size > 0) this.paces.set(key, paces);
      else this.paces.delete(key);
    };

    if (await settles(fetch.soon)) return note(false, undefined);
    const pace = !isFirst && fetch.isServersTime ? 'slow' : undefined;
    if (pace && !this.isUnresponsive(lookup)) note(true, pace);
    if (await settles(fetch.inTime)) return note(false, pace);
    // A later fetch may have been answered meanwhile.
    if (fetch.superseded) return;
    note(true, 'unresponsive');
    onTimeout();
  }

  private about({ server, owner }: Lookup): Paces[] {
    const keys = owner === undefined ? [`${server.id} `] : [`${server.id} `, `${server.id} ${owner}`];
    return keys.flatMap((key) => this.paces.get(key) ?? []);
  }
}
