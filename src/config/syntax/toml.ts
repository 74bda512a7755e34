import { createRequire } from 'node:module';
import type * as Toml from 'smol-toml';
import type { Path } from '../tree.ts';
import { BACKSLASH, DUPLICATE_KEY, type Parsed } from './syntax.ts';

export function parseToml(text: string): Parsed {
  const toml: typeof Toml = createRequire(import.meta.url)('smol-toml');
  const locate = (path: Path) => ({ offset: offsetOf(text, path) });
  try {
    return { value: toml.parse(text, { integersAsBigInt: 'asNeeded' }), errors: [], locate };
  } catch (error) {
    if (!(error instanceof toml.TomlError)) throw error;
    const offset = text.split('\n', error.line).join('\n').length;
    return { value: undefined, errors: [{ offset, message: messageFor(error.message.split('\n')[0] ?? '') }], locate };
  }
}

function messageFor(reason: string): string {
  if (reason.includes('redefine')) return DUPLICATE_KEY;
  return reason.includes('escape') ? BACKSLASH : 'This is not valid TOML. Write key = value, with text in quotes.';
}

/** The parser keeps no positions, so each key is looked for after the one before it. */
function offsetOf(text: string, path: Path): number {
  const keys = [...text.matchAll(/(?:"([^"\n]*)"|'([^'\n]*)'|([\w-]+)) *[.=\]]/g)];
  return path.reduce<number>(
    (from, key) => keys.find((each) => each.index >= from && each.includes(String(key)))?.index ?? from,
    0,
  );
}
