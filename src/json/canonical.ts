import type { Json } from './json.ts';

/** Characters that show as nothing, or that reorder what is around them. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const DEEPEST_INDENT = 32;

/**
 * One text for each JSON value, whatever its key order, spacing and escapes. Numbers stay as they were spelled. It is
 * both what is hashed and what a person is shown, so nothing in it is invisible.
 */
export function canonical(value: Json): string {
  return layOut(value, '', quote);
}

/** As `canonical`, but text of several lines is shown as such. Each line has a bar, so that it cannot pose as a member. */
export function readable(value: Json): string {
  return layOut(value, '', (text, indent) => {
    const lines = text.split(/\r?\n/);
    if (lines.length === 1) return quote(text);
    const shown = lines.map((line) => `${indent}  │ ${line.split('\t').map(spellInvisible).join('\t')}`);
    return `\n${shown.join('\n')}\n${indent}`;
  });
}

export function quote(text: string): string {
  return spellInvisible(JSON.stringify(text));
}

function layOut(value: Json, indent: string, show: (text: string, indent: string) => string): string {
  if (value.kind === 'string') return show(value.string as string, indent);
  if (value.kind !== 'object' && value.kind !== 'array') return value.text;
  const inner = indent.length < DEEPEST_INDENT ? `${indent}  ` : indent;
  const lines = value.isObject
    ? value.members
        .toSorted((a, b) => (a.key < b.key ? -1 : 1))
        .map((member) => `${quote(member.key)}: ${layOut(member, inner, show)}`)
    : value.items.map((item) => layOut(item, inner, show));
  const body = lines.length > 0 ? `\n${inner}${lines.join(`,\n${inner}`)}\n${indent}` : '';
  return value.isObject ? `{${body}}` : `[${body}]`;
}

function spellInvisible(text: string): string {
  return text.replace(INVISIBLE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}
