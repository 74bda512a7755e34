import { z } from 'zod';
import { digest } from '../../runtime/digest.ts';
import type { Keys } from '../../state/keys.ts';

const PURPOSE = 'authorization-code';
export const CODE_MS = 60_000;

const contents = z.tuple([z.string(), z.string(), z.string()]);

/** A code is sealed for one client, and is not stored. Its grant records that it has been used. */
export function issueCode(
  keys: Keys,
  terms: Record<'client' | 'grantId' | 'codeChallenge' | 'redirectUri', string>,
): string {
  const { client, grantId, codeChallenge, redirectUri } = terms;
  return keys.seal(PURPOSE, client, JSON.stringify([grantId, codeChallenge, digest(redirectUri, 16)]), CODE_MS);
}

/** `undefined` for a code that is made up, has expired or is another client's. */
export function readCode(keys: Keys, client: string, code: string) {
  const text = keys.open(PURPOSE, client, code)?.toString();
  if (text === undefined) return undefined;
  const [grantId, codeChallenge, redirect] = contents.parse(JSON.parse(text));
  return { grantId, codeChallenge, wasSentTo: (uri: string) => digest(uri, 16) === redirect };
}
