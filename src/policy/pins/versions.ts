import { canonical } from '../../json/canonical.ts';
import { Json } from '../../json/json.ts';
import type { Item } from '../../protocol/item.ts';
import { digest } from '../../runtime/digest.ts';

/** What a model reads of a server: a tool, a prompt, or the `instructions` of the server itself. */
export interface Pinnable extends Omit<Item, 'kind'> {
  readonly kind: Item['kind'] | 'server';
}

/** One definition. A server may show different hosts or callers different versions at once. */
export interface Version {
  readonly kind: Pinnable['kind'];
  readonly name: string;
  readonly fingerprint: string;
  /** The whole definition as JSON text, with sorted keys and invisible characters escaped. */
  readonly definition: string;
}

/** A value that differs, as JSON text, at a JSON Pointer. */
export interface Difference {
  readonly path: string;
  readonly before?: string | undefined;
  readonly after?: string | undefined;
}

export interface Change extends Omit<Version, 'definition'> {
  readonly change: 'added' | 'changed' | 'removed';
  readonly diff: readonly Difference[];
}

const MAX_DIFFERENCES = 20;
const MAX_VALUE_LENGTH = 2000;

export function instructionsIn(discovery: Json): Pinnable | undefined {
  const definition = discovery.get('instructions');
  return definition && { kind: 'server', name: 'instructions', definition };
}

export function versionOf({ kind, name, definition: repaired, sent = repaired }: Pinnable): Version {
  // A view of its own, or the cache would keep an index of every nested value, which it does not count.
  const definition = canonical(Json.read(sent.bytes));
  const fingerprint = digest(`${kind} ${definition}`);
  return { kind, name, fingerprint, definition };
}

export function subjectOf({ kind, name }: Pick<Version, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}

export function changesBetween(before: readonly Version[], after: readonly Version[]): Change[] {
  const unchanged = new Set(before.map(({ fingerprint }) => fingerprint));
  const earlier = new Map(before.map((version) => [subjectOf(version), version]));
  const remaining = new Set(after.map(subjectOf));
  const arrivals = after.filter(({ fingerprint }) => !unchanged.has(fingerprint));
  return [
    ...arrivals.map((version) => changeOf(version, earlier.get(subjectOf(version)), version)),
    ...[...earlier].flatMap(([subject, version]) => (remaining.has(subject) ? [] : changeOf(version, version))),
  ];
}

/** A change that fits a log line, whatever the server sent. */
export function abridged(change: Change): Change {
  const clip = (text: string) => (text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text);
  const diff = change.diff.slice(0, MAX_DIFFERENCES).map(({ path, before, after }) => ({
    path: clip(path),
    before: before && clip(before),
    after: after && clip(after),
  }));
  return { ...change, name: clip(change.name), diff };
}

function changeOf({ kind, name, fingerprint }: Version, before: Version | undefined, after?: Version): Change {
  const read = (version: Version | undefined) => version && Json.read(Buffer.from(version.definition));
  const change = before ? (after ? 'changed' : 'removed') : 'added';
  return { kind, name, fingerprint, change, diff: differences(read(before), read(after), '') };
}

function differences(before: Json | undefined, after: Json | undefined, path: string): Difference[] {
  if (before && after?.spelledAs(before)) return [];
  if (!before?.isObject || !after?.isObject) {
    return [{ path, before: before && canonical(before), after: after && canonical(after) }];
  }
  const [old, now] = [before, after].map(({ members }) => new Map(members.map((member) => [member.key, member])));
  const keys = new Set([...before.members, ...after.members].map(({ key }) => key));
  return [...keys].flatMap((key) =>
    differences(old?.get(key), now?.get(key), `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`),
  );
}
