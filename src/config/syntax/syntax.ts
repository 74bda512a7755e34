import type { Path } from '../tree.ts';

/** A file's text as one syntax reads it. */
export interface Parsed {
  readonly value: unknown;
  /** The messages are Portico's own, since a parser's would quote the file, which may hold secrets. */
  readonly errors: readonly { readonly offset: number; readonly message: string }[];
  /** The offset of the deepest key on the way to `path` that the file has, and the scalar there as it was written. */
  locate(path: Path): { offset: number; spelling?: string | undefined };
}

export const DUPLICATE_KEY = 'This key appears twice. Remove one.';
export const BACKSLASH = 'Inside double quotes a backslash must be doubled.';
