import type { Json } from '../../../json/json.ts';
import type { Serialization } from '../operation.ts';

/** The arguments cannot be made into a request. The message is for the model, and says what to change. */
export class BadArguments extends Error {}

export type Encode = (text: string) => string;
/** A name, and a value that is already encoded. */
export type Pair = readonly [name: string, value: string];

/** The characters that `allowReserved` lets through: those of RFC 3986 §2.2 that cannot end a value in a query. */
const HARMLESS_RESERVED = /%(2[14789ACF]|3[AF]|40|5[BD])/g;

export const verbatim: Encode = (text) => text;

/** Leaves only the unreserved characters of RFC 3986 §2.3. */
export function percentEncode(text: string): string {
  if (/^[\w.~-]*$/.test(text)) return text;
  const escaped = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  // Going through bytes replaces a lone surrogate, on which `encodeURIComponent` throws.
  return encodeURIComponent(Buffer.from(text).toString()).replace(/[!'()*]/g, escaped);
}

export function queryEncoder({ allowReserved }: Serialization): Encode {
  return allowReserved ? (text) => percentEncode(text).replace(HARMLESS_RESERVED, decodeURIComponent) : percentEncode;
}

/** A string's characters, or else the value as its caller spelled it, so that no number is rounded. */
export function textOf(value: Json): string {
  return value.string ?? value.text;
}

/** A value in a path or a header. */
export function expand(
  name: string,
  value: Json,
  { style, explode, delimiter }: Serialization,
  encode: Encode,
): string {
  if (style === 'json') return encode(value.text);
  const parts = partsOf(value, explode, encode);
  if (style === 'label') return `.${parts.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return parts.join(delimiter ? encode(delimiter) : ',');
  if (explode && value.isObject) return `;${parts.join(';')}`;
  return (explode ? parts : [parts.join(',')]).map((part) => `;${encode(name)}${part && `=${part}`}`).join('');
}

/** A value in a query, a form or a cookie. */
export function pairsOf(name: string, value: Json, serialization: Serialization, encode: Encode): Pair[] {
  const { style, explode, delimiter } = serialization;
  if (style === 'json') return [[name, encode(value.text)]];
  if (style === 'deepObject') return deepPairs(name, value, encode);
  if (explode && value.isObject)
    return present(value.members).flatMap((member) => itemsOf(member, encode).map((part): Pair => [member.key, part]));
  const parts = partsOf(value, false, encode);
  if (explode) return parts.map((part) => [name, part]);
  return parts.length > 0 ? [[name, parts.join(delimiter ? encode(delimiter) : ',')]] : [];
}

export function joinPairs(pairs: readonly Pair[]): string {
  return pairs.map(([name, value]) => `${percentEncode(name)}=${value}`).join('&');
}

/** The specification defines one level. Deeper ones are written as PHP, Rails, Express and Stripe read them. */
function deepPairs(name: string, value: Json, encode: Encode): Pair[] {
  if (value.isNull) return [];
  if (value.isObject) return value.members.flatMap((member) => deepPairs(`${name}[${member.key}]`, member, encode));
  if (value.kind === 'array') return value.items.flatMap((item, index) => deepPairs(`${name}[${index}]`, item, encode));
  return [[name, encode(textOf(value))]];
}

/** The specification leaves nested values undefined. They are sent as JSON. */
function partsOf(value: Json, explode: boolean, encode: Encode): string[] {
  if (!value.isObject) return itemsOf(value, encode);
  return present(value.members).flatMap((member) => {
    const pair = [encode(member.key), encode(textOf(member))];
    return explode ? pair.join('=') : pair;
  });
}

function itemsOf(value: Json, encode: Encode): string[] {
  return value.kind === 'array' ? present(value.items).map((item) => encode(textOf(item))) : [encode(textOf(value))];
}

export function present(values: readonly Json[]): Json[] {
  return values.filter((value) => !value.isNull);
}
