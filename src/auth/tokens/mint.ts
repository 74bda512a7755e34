import type { Config } from '../../config/schema/config.ts';
import type { Keys } from '../../state/keys.ts';
import { OwnTokens } from './own-tokens.ts';

const CLIENT = 'portico-cli';

/** A token for the whole gateway. Whoever holds the secret vouches for the user, so an address counts as verified. */
export function mintToken(
  { publicUrl }: Pick<Config, 'publicUrl'>,
  keys: Pick<Keys, 'derive'>,
  {
    user,
    groups,
    scopes,
    ttlMs,
  }: { user: string; groups?: readonly string[]; scopes: readonly string[]; ttlMs: number },
): Promise<string> {
  const claims = { email: user.includes('@') ? user : undefined, groups };
  const order = { subject: user, audience: publicUrl, client: CLIENT, scopes, ttlMs, claims };
  return new OwnTokens(publicUrl, keys).issue(order);
}
