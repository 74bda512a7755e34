import type { Json } from '../../json/json.ts';
import type { Table } from '../../state/tables/table.ts';
import type { Vault } from '../../state/vault.ts';
import { gaugeBy } from '../../telemetry/metrics/gauges.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { type ArrivedList, DriftDetector } from './drift-detector.ts';
import { ObservedDefinitions, type ObservedList } from './observed-definitions.ts';
import { type Change, changesBetween, type Pinnable, subjectOf, type Version, versionOf } from './versions.ts';

/** What an admin needs to decide about one server. */
export interface Review {
  /** Listed and approved. */
  readonly approved: readonly Version[];
  /** Listed and not approved, with the diff from the approved version if there is one. */
  readonly pending: readonly (Version & Change)[];
  /** Approved and no longer listed. The next approval forgets them. */
  readonly removed: readonly Change[];
  /** The latest changes, newest first, whether or not the server is pinned. */
  readonly changes: ObservedList['changes'];
}

/** Some fingerprints to approve are not listed, since the server changed after the admin looked. */
export class StaleApproval extends Error {
  constructor(readonly fingerprints: readonly string[]) {
    super('The server no longer offers some of these definitions. Nothing was approved. Review it again.');
  }
}

/** The definitions that an admin has approved, by server. A pin is a fingerprint, so it holds for any audience. */
export class Pins {
  private readonly observed: ObservedDefinitions;
  private readonly driftDetector: DriftDetector;
  private readonly fingerprints = new WeakMap<Json, string>();
  private readonly sets = new WeakMap<readonly Version[], ReadonlySet<string>>();
  /** For the metric: the fingerprints that each pinned server was last known to offer. */
  private readonly offered = new Map<string, string[]>();

  constructor(
    private readonly table: Table<readonly Version[]>,
    vault: Vault,
    servers: { isPinned(server: string): boolean; changed(server: string, kind: Version['kind']): void },
    private readonly telemetry: Telemetry,
  ) {
    this.observed = new ObservedDefinitions(vault);
    const recorded = (server: string, { versions }: ObservedList) => {
      if (servers.isPinned(server)) this.offered.set(server, fingerprintsOf(versions));
    };
    this.driftDetector = new DriftDetector(this.observed, { changed: servers.changed, recorded }, telemetry);
    const help = 'Definitions on a pinned server that wait for approval, as far as this replica has seen.';
    gaugeBy('server', telemetry.registry, 'portico_pins_pending', help, () => {
      for (const server of this.offered.keys()) if (!servers.isPinned(server)) this.offered.delete(server);
      return [...this.offered].map(([server, offered]) => [
        server,
        offered.filter((fingerprint) => !this.holds(server, fingerprint)).length,
      ]);
    });
  }

  see(server: string, list: ArrivedList): void {
    this.driftDetector.see(server, list);
  }

  approves(server: string, item: Pinnable): boolean {
    const fingerprint = this.fingerprints.get(item.definition) ?? versionOf(item).fingerprint;
    this.fingerprints.set(item.definition, fingerprint);
    return this.holds(server, fingerprint);
  }

  hasAny(server: string): boolean {
    return this.table.get(server) !== undefined;
  }

  /** `list` asks the server again, for the audiences that it is given. */
  async refresh(server: string, list: (audiences: readonly string[]) => Promise<void>): Promise<void> {
    const { versions } = await this.observed.of(server);
    await this.driftDetector.afresh(server, () => list([...new Set(versions.map(({ audience }) => audience))]));
  }

  async review(server: string): Promise<Review> {
    const [seen] = await Promise.all([this.observed.of(server), this.table.refresh()]);
    const offered = seen.versions.map(withoutAudience);
    const byFingerprint = new Map(offered.map((version) => [version.fingerprint, version]));
    const changes = changesBetween(this.table.get(server) ?? [], offered);
    return {
      approved: offered.filter(({ fingerprint }) => this.holds(server, fingerprint)),
      pending: changes.flatMap((change) => {
        const version = byFingerprint.get(change.fingerprint);
        return version ? { ...version, ...change } : [];
      }),
      removed: changes.filter(({ change }) => change === 'removed'),
      changes: seen.changes,
    };
  }

  /** Pins the versions with these fingerprints, or all that are listed. Resolves with those that are newly pinned. */
  async approve(server: string, fingerprints: readonly string[] | undefined, by: object): Promise<Version[]> {
    const offered = (await this.observed.of(server)).versions.map(withoutAudience);
    const onOffer = new Set(fingerprintsOf(offered));
    const chosen = new Set(fingerprints ?? onOffer);
    const stale = [...chosen].filter((fingerprint) => !onOffer.has(fingerprint));
    if (stale.length > 0) throw new StaleApproval(stale);
    for (;;) {
      await this.table.refresh();
      const ifMatch = this.table.etag(server) ?? null;
      const current = offered.filter(({ fingerprint }) => chosen.has(fingerprint) || this.holds(server, fingerprint));
      const added = current.filter(({ fingerprint }) => !this.holds(server, fingerprint));
      // A pin that was replaced goes, so that the server cannot go back to it. One whose change is pending stays.
      const undecided = new Set(offered.map(subjectOf));
      for (const version of current) undecided.delete(subjectOf(version));
      const awaiting = (this.table.get(server) ?? []).filter((pin) => undecided.has(subjectOf(pin)));
      if (!(await this.table.put(server, [...awaiting, ...current], { ifMatch }))) continue;
      const approved = added.map(({ kind, name, fingerprint }) => ({ kind, name, fingerprint }));
      this.telemetry.audit.event('pins.approved', { ...by, server, approved });
      return added;
    }
  }

  /** For a server that is removed, so that another under its name starts with nothing approved. */
  async forget(server: string): Promise<void> {
    await Promise.all([this.table.delete(server), this.observed.forget(server)]);
  }

  private holds(server: string, fingerprint: string): boolean {
    const pins = this.table.get(server);
    if (!pins) return false;
    const set = this.sets.get(pins) ?? new Set(fingerprintsOf(pins));
    this.sets.set(pins, set);
    return set.has(fingerprint);
  }
}

function fingerprintsOf(versions: readonly Version[]): string[] {
  return versions.map(({ fingerprint }) => fingerprint);
}

function withoutAudience({ kind, name, fingerprint, definition }: Version): Version {
  return { kind, name, fingerprint, definition };
}
