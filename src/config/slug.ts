import { createHash } from 'node:crypto';

/** It leaves room for a tool's own name within the 64 characters of `<server>__<tool>`. */
const MAX_LENGTH = 40;
const HASH_LENGTH = 6;

/**
 * The name under which a server or group is served: `Brave Search` is `brave-search`. A name that is too long, or has
 * letters that a slug cannot hold, ends in a hash so that it stays distinct. Empty for one with no letter or digit.
 */
export function slugOf(name: string): string {
  const plain = name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const words = plain.match(/[a-z0-9]+/g)?.join('-') ?? '';
  const slug = /^\d/.test(words) ? `mcp-${words}` : words;
  if (slug.length <= MAX_LENGTH && !/(?![a-z])\p{L}/u.test(plain)) return slug;
  const hash = createHash('sha256').update(name.normalize()).digest('hex').slice(0, HASH_LENGTH);
  return `${slug.slice(0, MAX_LENGTH - HASH_LENGTH - 1).replace(/-$/, '') || 'mcp'}-${hash}`;
}
