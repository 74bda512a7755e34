import { z } from 'zod';
import { type ServerEntry, server } from '../../config/schema/servers.ts';
import { sentenceOf } from '../../config/source.ts';
import type { Mapping } from '../../config/tree.ts';
import { overriddenNames } from '../../config/validation/override-checks.ts';
import { parseWith } from '../../config/validation/schema-problems.ts';
import { mergedFilters, type PolicySections } from '../../config/validation/selector-checks.ts';
import { checkServer } from '../../config/validation/server-checks.ts';
import { digest } from '../../runtime/digest.ts';
import type { Table } from '../../state/tables/table.ts';
import type { Log } from '../../telemetry/log.ts';
import { isOverride } from './owner-settings.ts';
import { labelOf, type SettingChange, settingIn, withChanges } from './setting-changes.ts';

export interface StoredChange extends SettingChange {
  /** A digest of what the file said when the change was made. */
  readonly replaces: string;
}

/**
 * Changes that the API has made to servers of the config file, which are laid over their entries. Whoever changed a
 * setting last wins: a change lapses when the file's own value changes, and a credential also when the address does.
 */
export class FileChanges {
  constructor(
    readonly table: Table<readonly StoredChange[]>,
    private readonly log: Log,
    private readonly policy: () => PolicySections,
  ) {}

  /** The selectors that name a tool by a name which this entry gives it. */
  conflicts(name: string, entry: ServerEntry): string[] {
    return [...overriddenNames(name, entry, this.policy())].map(sentenceOf);
  }

  inForce(name: string, inFile: ServerEntry): StoredChange[] {
    return (this.table.get(name) ?? []).filter((change) => change.replaces === replacedBy(change, inFile));
  }

  /** The changes in force, with `added` in place of earlier ones to the same settings. */
  with(name: string, inFile: ServerEntry, added: readonly SettingChange[]): StoredChange[] {
    const isReplaced = (old: SettingChange) =>
      added.some((change) => [labelOf(old), old.setting].includes(labelOf(change)));
    const kept = this.inForce(name, inFile).filter((old) => !isReplaced(old));
    return [...kept, ...added.map((change) => ({ ...change, replaces: replacedBy(change, inFile) }))];
  }

  /** The entry to serve. */
  apply(name: string, inFile: ServerEntry): ServerEntry {
    const stored = this.table.get(name);
    if (!stored) return inFile;
    const changes = this.inForce(name, inFile);
    const settings = stored.filter((change) => !changes.includes(change)).map(labelOf);
    if (settings.length > 0)
      this.log.info({ server: name, settings }, 'The config file has replaced changes made through the API.');
    const parsed = parseChanges(name, inFile, changes);
    if ('entry' in parsed) {
      const problems = this.conflicts(name, parsed.entry);
      if (problems.length > 0)
        this.log.error({ server: name, problems }, 'A selector names a renamed tool, and never matches.');
      return parsed.entry;
    }
    this.log.error(
      { server: name, problems: parsed.problems },
      'Changes made through the API do not fit the config file, and are ignored.',
    );
    return inFile;
  }

  onChange(listener: () => void): void {
    this.table.onChange(listener);
  }
}

/** The file's entry has been parsed already, so only the new values are checked and parsed. */
export function parseChanges(
  name: string,
  inFile: ServerEntry,
  changes: readonly SettingChange[],
): { entry: ServerEntry } | { problems: string[] } {
  const path = ['mcpServers', name];
  const { url, command, auth } = inFile;
  const written = withChanges(changes.some(({ setting }) => setting === 'auth') ? { auth } : {}, changes);
  const problems = [...checkServer({ url, command, ...written }, path)];
  for (const { setting } of changes.filter(({ value }) => JSON.stringify(value).includes('${'))) {
    problems.push({ path: [...path, setting], message: 'names a variable, which only the config file may do' });
  }
  const parsed: Mapping | undefined = parseWith(z.strictObject(server.shape).partial(), written, path, problems);
  if (!parsed || problems.length > 0) return { problems: problems.map(sentenceOf) };
  const values = changes.map((change) => ({ ...change, value: settingIn(parsed, change) ?? null }));
  const entry = withChanges(inFile, values) as ServerEntry;
  const misspelled = [...mergedFilters(name, entry)];
  return misspelled.length > 0 ? { problems: misspelled.map(sentenceOf) } : { entry };
}

function replacedBy(change: SettingChange, inFile: ServerEntry): string {
  const { type, clientId, issuer, tokenUrl }: Mapping = inFile.auth ?? {};
  const recipient = isOverride(change) ? [] : [inFile.url, inFile.command, type, clientId, issuer, tokenUrl];
  return digest(JSON.stringify([settingIn(inFile, change), recipient]));
}
