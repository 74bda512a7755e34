import { isDeepStrictEqual } from 'node:util';
import { isMapping, type Mapping, mappingOf } from '../../config/tree.ts';
import { ApiError } from '../api/api-error.ts';

/** The settings of an entry that are changed one name at a time. Any other is replaced whole. */
const MAPS = ['headers', 'env', 'auth', 'tools'];
const MAX_CHANGES = 1000;

/** A new value for one setting of a server's entry, or for one name in it. `null` removes it. */
export interface SettingChange {
  readonly setting: string;
  readonly name?: string | undefined;
  readonly value: unknown;
}

/** What the body of a PATCH asks for. */
export function changesIn(patch: Mapping, entry: Mapping): SettingChange[] {
  const changes = Object.entries(patch).flatMap(([setting, value]): SettingChange[] => {
    if (!isMapping(value) || !MAPS.includes(setting)) return [{ setting, value }];
    // Another type of `auth` has other keys, so nothing of the old one is kept.
    const isNewType = setting === 'auth' && value.type !== undefined && value.type !== mappingOf(entry.auth).type;
    if (isNewType) return [{ setting, value }];
    return Object.entries(value).map(([name, inner]) => ({ setting, name, value: inner }));
  });
  if (changes.length > MAX_CHANGES) throw new ApiError(400, `A request can change at most ${MAX_CHANGES} settings.`);
  return changes;
}

/** What it takes to turn one entry into another. */
export function changesBetween(before: Mapping, after: Mapping): SettingChange[] {
  const removals = (map: unknown) => Object.fromEntries(Object.keys(mappingOf(map)).map((key) => [key, null]));
  const patch = Object.entries({ ...removals(before), ...after }).map(([setting, value]) => [
    setting,
    MAPS.includes(setting) && isMapping(value ?? {}) ? { ...removals(before[setting]), ...mappingOf(value) } : value,
  ]);
  return changesIn(Object.fromEntries(patch), before).filter((change) => alters(change, before));
}

function alters(change: SettingChange, entry: Mapping): boolean {
  return !isDeepStrictEqual(settingIn(entry, change) ?? null, change.value);
}

export function withChanges(entry: Mapping, changes: readonly SettingChange[]): Mapping {
  let changed = entry;
  for (const { setting, name, value } of changes) {
    const isSame = (key: string) => labelOf({ setting, name: key }) === labelOf({ setting, name });
    const next = name === undefined ? value : replace(mappingOf(changed[setting]), isSame, name, value);
    changed = replace(changed, (key) => key === setting, setting, next);
  }
  return changed;
}

/** What `entry` has in the place that a change is for. */
export function settingIn(entry: Mapping, change: SettingChange): unknown {
  const { setting, name } = change;
  if (name === undefined) return entry[setting];
  return Object.entries(mappingOf(entry[setting])).find(
    ([key]) => labelOf({ setting, name: key }) === labelOf(change),
  )?.[1];
}

/** Such as `headers.authorization`. Header names ignore case. */
export function labelOf({ setting, name }: Omit<SettingChange, 'value'>): string {
  if (name === undefined) return setting;
  return `${setting}.${setting === 'headers' ? name.toLowerCase() : name}`;
}

function replace(map: Mapping, isSame: (key: string) => boolean, key: string, value: unknown): Mapping {
  const others = { ...map };
  for (const old of Object.keys(map).filter(isSame)) delete others[old];
  return value === null ? others : { ...others, [key]: value };
}
