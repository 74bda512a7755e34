import { type ErrorCode, isAlias, isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import { BACKSLASH, DUPLICATE_KEY, type Parsed } from './syntax.ts';

const QUOTE_IT =
  'Put quotes around a value that has ": " or " #" in it, starts with a symbol, or has ${...} inside { } or [ ].';

const MESSAGES: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY,
  TAB_AS_INDENT: 'YAML is indented with spaces, not tabs.',
  BAD_INDENT: 'The indentation is wrong, or a bracket above is not closed.',
  MISSING_CHAR: `A quote, bracket, comma, colon or space is missing. ${QUOTE_IT}`,
  BAD_DQ_ESCAPE: BACKSLASH,
  MULTIPLE_DOCS: 'The file holds more than one YAML document.',
};

export function parseYaml(text: string): Parsed {
  const document = parseDocument(text, { prettyErrors: false, merge: true, stringKeys: true });
  const unknownTags = document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
  const errors = [...document.errors, ...unknownTags].map(({ code, pos }) => ({
    offset: pos[0],
    message: MESSAGES[code] ?? `This is not valid YAML. ${QUOTE_IT}`,
  }));
  let value: unknown;
  try {
    if (errors.length === 0) value = document.toJS();
    JSON.stringify(value);
  } catch {
    errors.push({
      offset: 0,
      message: `An alias (*name) has no anchor, holds itself or repeats too often. ${QUOTE_IT}`,
    });
  }

  return {
    value,
    errors,
    locate(path) {
      let node: unknown = document.contents;
      let offset = 0;
      for (const key of path) {
        const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
        node = isSeq(node) ? node.items[key as number] : pair?.value;
        const marker = pair?.key ?? node;
        if (isNode(marker)) offset = marker.range?.[0] ?? offset;
        if (isAlias(node)) node = node.resolve(document);
      }
      return { offset, spelling: isScalar(node) ? node.source : undefined };
    },
  };
}
