import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import type { Items } from '../../catalog/items.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { TAG, toolFilterOf } from '../../policy/tool-filter.ts';
import type { OperationSummary } from '../../upstream/openapi/operation.ts';

/** Warnings for the operations that cannot be tools. Past `most`, they are only counted. */
export function leftOut(operations: readonly OperationSummary[], most: number): IssuerFinding[] {
  const all = operations
    .filter((operation) => operation.leftOut)
    .map(({ name, method, path, leftOut }) => `The operation "${name}" (${method} ${path}) is left out: ${leftOut}.`);
  const rest = all.length > most ? [`${all.length - most} more operations are left out.`] : [];
  return [...all.slice(0, most), ...rest].map((found) => ({
    ok: true,
    found,
    fix: 'Fix the document, if hosts need that.',
  }));
}

/** A misspelled tag in `exclude` leaves its operations open. */
export function unusedTags(entry: ServerEntry, tools: Items): IssuerFinding[] {
  const isUnused = (pattern: string) => {
    const matches = toolFilterOf({ ...entry, include: [pattern], exclude: [] });
    return ![...tools.values()].some(({ name, definition }) => matches?.(name, definition));
  };
  const fix = entry.openapi ? 'Spell it as the document does.' : 'Only a server with "openapi" has tags.';
  return [...(entry.include ?? []), ...(entry.exclude ?? [])]
    .filter((pattern) => TAG.test(pattern) && isUnused(pattern))
    .map((pattern) => ({ ok: true, found: `No tool has "${pattern}".`, fix }));
}
