import { adoptEntry } from '../../config/hosts/entry.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { type Mapping, mappingOf } from '../../config/tree.ts';
import type { Table } from '../../state/tables/table.ts';
import type { Actor } from '../api/actor.ts';
import { ApiError } from '../api/api-error.ts';
import type { AdminParts } from '../parts.ts';
import { HIDDEN } from '../schemas/servers.ts';
import { parseChanges } from './file-changes.ts';
import { isOwnerSetting, OWNER_SETTINGS } from './owner-settings.ts';
import { changesBetween, changesIn, labelOf, type SettingChange, withChanges } from './setting-changes.ts';

/** A change to a server that is valid and allowed, and not yet stored. */
export interface ServerEdit {
  /** The entry that would be served. */
  readonly entry: ServerEntry;
  /** What it changes, by name and without values. */
  readonly settings: string[];
  /** What to store under the server's name, and where. */
  readonly row: unknown;
  readonly table: Table<unknown>;
}

export function tableOf({ registry, fileChanges }: AdminParts, name: string): Table<unknown> {
  return registry.isFromFile(name) ? fileChanges.table : registry.registered;
}

export function refuseIfInFile({ registry, gateway }: AdminParts, name: string): void {
  if (!registry.isFromFile(name) && !gateway.endpoints.isGroup(name)) return;
  throw new ApiError(409, `"${name}" is defined in the config file. Change it there.`);
}

/** A whole entry, for a server that is registered or new. */
export function replacement(parts: AdminParts, actor: Actor, name: string, written: unknown): ServerEdit {
  const { registered } = parts.registry;
  const entry = valid(parts.parseServerEntry(name, written), written);
  const before = adoptEntry(mappingOf(registered.get(name)));
  const changes = changesBetween(before, adoptEntry(mappingOf(written)));
  if (!actor.is('admin')) refuseUnlessForOwners(changes, before, 403, 'Only an admin can change');
  refuseIfInFile(parts, name);
  return { entry, settings: changes.map(labelOf), row: written, table: registered };
}

/** Some settings of a server that exists. The rest stay, secrets included. */
export function amendment(parts: AdminParts, actor: Actor, name: string, patch: Mapping): ServerEdit {
  const { registry, fileChanges } = parts;
  const inFile = registry.fileEntry(name);
  const stored = inFile ?? registry.registered.get(name);
  if (!stored) throw new ApiError(404, 'There is no such server.');
  const before = inFile ?? adoptEntry(mappingOf(stored));
  const changes = changesIn(patch, before);
  if (!actor.is('admin')) refuseUnlessForOwners(changes, before, 403, 'Only an admin can change');
  const settings = changes.map(labelOf);

  if (!inFile) {
    const row = withChanges(before, changes);
    return { entry: valid(parts.parseServerEntry(name, row), patch), settings, row, table: registry.registered };
  }
  refuseUnlessForOwners(changes, before, 409, 'Only the config file can change');
  const row = fileChanges.with(name, inFile, changes);
  const entry = valid(parseChanges(name, inFile, row), patch);
  const conflicts = fileChanges.conflicts(name, entry);
  if (conflicts.length > 0) throw new ApiError(400, conflicts.join(' '));
  return { entry, settings, row, table: fileChanges.table };
}

function refuseUnlessForOwners(changes: SettingChange[], entry: Mapping, status: number, only: string): void {
  const refused = changes.filter((change) => !isOwnerSetting(change, entry)).map(labelOf);
  if (refused.length > 0)
    throw new ApiError(status, `${only} ${refused.join(', ')}. You can change ${OWNER_SETTINGS}.`);
}

function valid(parsed: { entry: ServerEntry } | { problems: string[] }, sent: unknown): ServerEntry {
  if (JSON.stringify(sent).includes(HIDDEN)) {
    throw new ApiError(400, `"${HIDDEN}" stands for a secret in a read. To keep that secret, leave it out of a PATCH.`);
  }
  if ('problems' in parsed) throw new ApiError(400, parsed.problems.join(' '));
  return parsed.entry;
}
