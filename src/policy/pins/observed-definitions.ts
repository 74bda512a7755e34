import { updateRecord } from '../../state/update-record.ts';
import type { Vault } from '../../state/vault.ts';
import { abridged, type Change, changesBetween, type Version } from './versions.ts';

const MAX_CHANGES = 50;
const MAX_CHARACTERS = 32 * 1024 * 1024;
/** Callers choose their capabilities, so they could have a server show any number of versions. */
const MAX_AUDIENCES = 64;

/** One of a server's lists, as it was shown to one audience: a set of capabilities, and perhaps one caller. */
export interface Observation {
  readonly kind: Version['kind'];
  readonly audience: string;
  readonly versions: readonly Version[];
  /** What this replica last saw the same audience get. */
  readonly previous: readonly Version[];
}

export interface ObservedList {
  readonly format: 1;
  /** The lists that have been seen at all. Their first observation is no change. */
  kinds: Version['kind'][];
  /** Oldest first, each with the audience that it was first shown to. */
  versions: (Version & { readonly audience: string })[];
  /** Newest first. */
  changes: (Change & { readonly at: string })[];
}

const EMPTY: ObservedList = { format: 1, kinds: [], versions: [], changes: [] };

/** What each server has been seen to offer, by any replica. It grants nothing: only pins do. */
export class ObservedDefinitions {
  constructor(private readonly vault: Vault) {}

  async of(server: string): Promise<ObservedList> {
    return (await this.vault.read<ObservedList>(keyOf(server))) ?? EMPTY;
  }

  /** Resolves with what the store did not know yet, and with the whole list. */
  record(server: string, observation: Observation): Promise<{ changes: Change[]; seen: ObservedList }> {
    const record = { key: keyOf(server), empty: EMPTY };
    return updateRecord(this.vault, record, (seen) => ({ changes: merge(seen, observation), seen }));
  }

  forget(server: string): Promise<void> {
    return this.vault.delete(keyOf(server));
  }
}

/** Another audience's version stays, unless this audience had it too and has lost it. */
function merge(seen: ObservedList, { kind, audience, versions, previous }: Observation): Change[] {
  const prints = (list: readonly Version[]) => new Set(list.map(({ fingerprint }) => fingerprint));
  const [shown, had, stored] = [prints(versions), prints(previous), prints(seen.versions)];
  const before = seen.versions;
  const kept = before.filter(
    (old) =>
      old.kind !== kind || shown.has(old.fingerprint) || (old.audience !== audience && !had.has(old.fingerprint)),
  );
  const fresh = versions.flatMap((version) => (stored.has(version.fingerprint) ? [] : { ...version, audience }));
  const after = [...kept, ...fresh];
  seen.versions = bounded(after);

  const changes = seen.kinds.includes(kind) ? changesBetween(before, after) : [];
  const at = new Date().toISOString();
  const latest = changes.slice(0, MAX_CHANGES).map((change) => ({ ...abridged(change), at }));
  seen.changes = [...latest, ...seen.changes].slice(0, MAX_CHANGES);
  seen.kinds = [...new Set([...seen.kinds, kind])];
  return changes;
}

/** The newest are kept. One that was dropped comes back when it is next seen. */
function bounded(versions: ObservedList['versions']): ObservedList['versions'] {
  const audiences = new Set<string>();
  let size = 0;
  const lastTooMany = versions.findLastIndex(({ audience, definition }) => {
    size += definition.length + audience.length;
    return audiences.add(audience).size > MAX_AUDIENCES || size > MAX_CHARACTERS;
  });
  return versions.slice(lastTooMany + 1);
}

function keyOf(server: string): string {
  return `offers:${server}`;
}
