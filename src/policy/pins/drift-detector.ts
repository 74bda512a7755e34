import { LRUCache } from 'lru-cache';
import { Counter } from 'prom-client';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { Observation, ObservedDefinitions, ObservedList } from './observed-definitions.ts';
import {
  abridged,
  type Change,
  changesBetween,
  type Pinnable,
  subjectOf,
  type Version,
  versionOf,
} from './versions.ts';

const KEPT_CHARACTERS = 32 * 1024 * 1024;
/** The store may have lost a list, or dropped a version for another audience's sake, so a list is told again. */
const TELL_AGAIN_MS = 60_000;
const MAX_REPORTED_AT_ONCE = 200;
const MAX_WAITING = 64;

export interface ArrivedList {
  readonly kind: Version['kind'];
  readonly audience: string;
  readonly items: ReadonlyMap<string, Pinnable>;
  /** The same for two lists with the same bytes. */
  readonly digest: string;
}

export interface DriftListener {
  changed(server: string, kind: Version['kind']): void;
  recorded(server: string, seen: ObservedList): void;
}

/** Fingerprints each list that arrives, and reports what changed: since this replica last saw it, or else any did. */
export class DriftDetector {
  private readonly lists = new LRUCache<string, readonly Version[]>({
    maxSize: KEPT_CHARACTERS,
    sizeCalculation: (versions) => versions.reduce((sum, { definition }) => sum + definition.length + 200, 200),
  });
  private readonly lastShown = new LRUCache<string, string>({ max: 5000 });
  private readonly told = new LRUCache<string, true>({ max: 5000, ttl: TELL_AGAIN_MS });
  /** Many audiences get the same change, and it is reported once. */
  private readonly lastReported = new LRUCache<string, string>({ maxSize: 2 ** 22, sizeCalculation: keySize });
  private readonly writes = new SerialQueue();
  private readonly count: Counter<'server' | 'kind' | 'change'>;

  constructor(
    private readonly observed: ObservedDefinitions,
    private readonly listener: DriftListener,
    private readonly telemetry: Telemetry,
  ) {
    this.count = new Counter({
      name: 'portico_definition_changes_total',
      help: 'Tools, prompts and instructions that this replica saw added, changed or removed.',
      labelNames: ['server', 'kind', 'change'],
      registers: [telemetry.registry],
    });
  }

  /** A list that was seen before costs only look-ups. */
  see(server: string, { kind, audience, items, digest }: ArrivedList): void {
    const list = `${server} ${kind} ${digest}`;
    const seen = this.lists.get(list);
    const versions = seen ?? [...items.values()].map(versionOf);
    const viewer = `${server} ${kind} ${audience}`;
    const last = this.lastShown.get(viewer) ?? list;
    const previous = last === list ? undefined : this.lists.get(last);
    if (!seen) this.lists.set(list, versions);
    this.lastShown.set(viewer, list);
    if (previous) this.report(server, kind, changesBetween(previous, versions));
    if (last !== list || !this.told.has(list)) {
      this.record(server, list, { kind, audience, versions, previous: previous ?? [] });
    }
  }

  /** Runs `look`, and resolves once every list that it brought in is in the store. */
  async afresh(server: string, look: () => Promise<void>): Promise<void> {
    for (const list of [...this.told.keys()]) if (list.startsWith(`${server} `)) this.told.delete(list);
    await look();
    await this.writes.run(server, () => {});
  }

  /** In the background, so that a list is served while the store is unavailable. */
  private record(server: string, list: string, observation: Observation): void {
    if (this.writes.length(server) >= MAX_WAITING) return void this.told.delete(list);
    this.told.set(list, true);
    this.writes.run(server, async () => {
      try {
        const { changes, seen } = await this.observed.record(server, observation);
        if (observation.previous.length === 0) this.report(server, observation.kind, changes);
        this.listener.recorded(server, seen);
      } catch (err) {
        this.told.delete(list);
        this.telemetry.log.debug({ err, server }, 'A list could not be recorded.');
      }
    });
  }

  private report(server: string, kind: Version['kind'], changes: readonly Change[]): void {
    const unreported = changes.filter((change) => {
      const [key, state] = [`${server} ${subjectOf(change)}`, change.change === 'removed' ? '' : change.fingerprint];
      return this.lastReported.get(key) !== state && this.lastReported.set(key, state);
    });
    for (const { change } of unreported) this.count.inc({ server, kind, change });
    for (const change of unreported.slice(0, MAX_REPORTED_AT_ONCE)) {
      this.telemetry.audit.event('definition.changed', { server, ...abridged(change) });
    }
    if (unreported.length > 0) this.listener.changed(server, kind);
  }
}

function keySize(value: string, key: string): number {
  return key.length + value.length;
}
