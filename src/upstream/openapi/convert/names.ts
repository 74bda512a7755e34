import { hash } from 'node:crypto';

/** The specification's limit for a tool's name. A name that we make up also keeps to the 64 that many hosts allow. */
const MAX_LENGTH = 128;
const MAX_DERIVED_LENGTH = 64;
const SUFFIX_LENGTH = 7;

interface Named {
  readonly operationId: string | undefined;
  readonly method: string;
  readonly path: string;
}

/**
 * A valid and unique tool name for each operation. None depends on the document's order, so a name that a rule or a
 * pin knows never passes to another operation.
 */
export function toolNames(operations: readonly Named[]): string[] {
  const wanted = operations.map(wantedName);
  const claims = countOf(wanted);
  const exactClaims = countOf(operations.map(({ operationId }) => operationId));
  return operations.map((operation, index) => {
    const name = wanted[index] as string;
    const isOwn = claims.get(name) === 1 || (name === operation.operationId && exactClaims.get(name) === 1);
    return isOwn ? name : withSuffix(name, operation, MAX_DERIVED_LENGTH);
  });
}

function wantedName(operation: Named): string {
  const { operationId = '', method, path } = operation;
  const given = /^[\w.-]+$/.test(operationId) ? operationId : underscored(operationId, /[^\w.-]+/g);
  const name = given || underscored(`${method.toLowerCase()} ${path}`, /[^a-z\d-]+/gi);
  const most = given ? MAX_LENGTH : MAX_DERIVED_LENGTH;
  return name.length > most ? withSuffix(name, operation, most) : name;
}

function underscored(text: string, invalid: RegExp): string {
  return text.normalize('NFKD').replace(/\p{M}/gu, '').replace(invalid, '_').replace(/^_|_$/g, '');
}

function withSuffix(name: string, { method, path }: Named, most: number): string {
  return `${name.slice(0, most - SUFFIX_LENGTH)}_${hash('sha256', `${method} ${path}`).slice(0, SUFFIX_LENGTH - 1)}`;
}

function countOf<T>(values: readonly T[]): Map<T, number> {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}
