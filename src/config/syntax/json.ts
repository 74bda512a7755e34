import { createRequire } from 'node:module';
import type * as Jsonc from 'jsonc-parser';
import { BACKSLASH, DUPLICATE_KEY, type Parsed } from './syntax.ts';

const MESSAGES: NodeJS.Dict<string> = {
  CommaExpected: 'A comma is missing before this.',
  ColonExpected: 'A colon is missing.',
  CloseBraceExpected: 'A } is missing.',
  CloseBracketExpected: 'A ] is missing.',
  UnexpectedEndOfString: 'A quote is not closed.',
  InvalidEscapeCharacter: BACKSLASH,
  InvalidUnicode: BACKSLASH,
  InvalidSymbol: 'This is not valid JSON. Keys and text go in double quotes.',
  EndOfFileExpected: 'This is not valid JSON. The whole file must be inside one pair of { }.',
};

/** JSON with comments and trailing commas, as editors save it. */
export function parseJson(text: string): Parsed {
  const jsonc: typeof Jsonc = createRequire(import.meta.url)('jsonc-parser');
  const faults: Jsonc.ParseError[] = [];
  const root = jsonc.parseTree(text, faults, { allowTrailingComma: true, allowEmptyContent: true });
  // The first fault causes the later ones.
  const errors = faults.slice(0, 1).map(({ error, offset }) => ({
    offset,
    message: MESSAGES[jsonc.printParseErrorCode(error)] ?? 'This is not valid JSON.',
  }));

  return {
    value: root && jsonc.getNodeValue(root),
    errors:
      errors.length > 0 || !root
        ? errors
        : [...duplicatesIn(root)].map((offset) => ({ offset, message: DUPLICATE_KEY })),
    locate(path) {
      for (let depth = path.length; root && depth > 0; depth--) {
        const node = jsonc.findNodeAtLocation(root, path.slice(0, depth));
        if (!node) continue;
        const isScalar = depth === path.length && (node.type === 'number' || node.type === 'boolean');
        return {
          offset: node.parent?.type === 'property' ? node.parent.offset : node.offset,
          spelling: isScalar ? text.slice(node.offset, node.offset + node.length) : undefined,
        };
      }
      return { offset: 0 };
    },
  };
}

function* duplicatesIn({ type, children = [] }: Jsonc.Node): Generator<number> {
  const keys = new Set<unknown>();
  for (const child of children) {
    const key = child.children?.[0]?.value;
    if (type === 'object' && keys.has(key)) yield child.offset;
    keys.add(key);
    yield* duplicatesIn(child);
  }
}
