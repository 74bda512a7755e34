import { adoptEntry } from './hosts/entry.ts';
import { withoutPersonal } from './per-caller.ts';
import { type ServerEntry, server } from './schema/servers.ts';
import { slugOf } from './slug.ts';
import { sentenceOf } from './source.ts';
import { isMapping, mappingOf, mapScalars, type Problem } from './tree.ts';
import { isFilePath } from './validation/outline.ts';
import { overriddenNames } from './validation/override-checks.ts';
import { checkPersonal } from './validation/personal-checks.ts';
import { parseWith } from './validation/schema-problems.ts';
import { mergedFilters, mergedNames, type PolicySections } from './validation/selector-checks.ts';
import { checkName, checkServer } from './validation/server-checks.ts';

export type ParsedEntry = { slug: string; entry: ServerEntry } | { problems: string[] };

/** Checks an entry that came through the admin API. It may run no program, and read no variable or file. */
export function parseServerEntry(name: string, value: unknown, policy?: PolicySections): ParsedEntry {
  const path = ['mcpServers', name];
  const written = isMapping(value) ? adoptEntry(value) : value;
  const problems: Problem[] = [...checkName(name, path), ...checkServer(mappingOf(written), path)];
  const refuse = (at: Problem['path'], what: string) =>
    problems.push({ path: at, message: `${what}, which only an entry in the config file may do` });

  if (mappingOf(written).command !== undefined) refuse([...path, 'command'], 'runs a program');
  if (mappingOf(written).disabled) refuse([...path, 'disabled'], 'switches the server off');
  const entry = parseWith(server, written, path, problems);
  if (entry)
    problems.push(
      ...mergedFilters(name, entry),
      ...overriddenNames(name, entry, policy),
      ...checkPersonal(name, entry),
    );
  // The file could not be checked against a server that it does not have.
  if (policy) problems.push(...mergedNames(policy, [slugOf(name)]));
  mapScalars(
    entry,
    (scalar, at) => {
      if (typeof scalar !== 'string') return;
      if (isFilePath(at, scalar)) refuse(at, 'names a file');
      else if (/\$\{.+\}/.test(at[2] === 'headers' ? withoutPersonal(scalar) : scalar)) refuse(at, 'names a variable');
    },
    path,
  );
  return entry && problems.length === 0 ? { slug: slugOf(name), entry } : { problems: problems.map(sentenceOf) };
}
