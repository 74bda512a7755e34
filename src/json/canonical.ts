import type { Json } from './json.ts';

/** Characters that show as nothing, or that reorder what is around them. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const DEEPEST_INDENT = 32;

/**
 * One text for each JSON value, whatever its key order, spacing and escapes. Numbers stay as they were spelled. It is
 * both what is hashed and what a person is shown, so nothing in it is invisible.
 */
export function canonical(value: Json, indent = ''): string {
  if (value.kind === 'string') return quote(value.string as string);
  if (value.kind !== 'object' && value.kind !== 'array') return value.text;
  const inner = indent.length < DEEPEST_INDENT ? `${indent}  ` : indent;
  const lines = value.isObject
    ? value.members
        .toSorted((a, b) => (a.key < b.key ? -1 : 1))
        .map((member) => `${quote(member.key)}: ${canonical(member, inner)}`)
    : value.items.map((item) => canonical(item, inner));
  const body = lines.length > 0 ? `\n${inner}${lines.join(`,\n${inner}`)}\n${indent}` : '';
  return value.isObject ? `{${body}}` : `[${body}]`;
}

export function quote(text: string): string {
  return JSON.stringify(text).replace(INVISIBLE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}
