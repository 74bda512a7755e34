import type { IssuerEntry } from '../../config/schema/auth.ts';
import { NoMetadata } from '../../net/discovery.ts';
import { RefusedAddress } from '../../net/guard.ts';
import type { Outbound } from '../../net/outbound.ts';
import { randomId } from '../../state/keys.ts';
import { Introspection } from './introspection.ts';
import { fetchKeys } from './issuer-endpoints.ts';

export interface IssuerFinding {
  ok: boolean;
  found: string;
  /** What to do about it. With `ok`, a warning. */
  fix?: string;
}

/** For `portico check`: reaches an issuer the way that serving does, and says what it found. */
export async function checkIssuer(entry: IssuerEntry, outbound: Outbound): Promise<IssuerFinding[]> {
  const findings = [await checkKeys(entry, outbound)];
  if (entry.introspection) {
    findings.push(await checkIntrospection(new Introspection(entry.issuer, entry.introspection, outbound)));
  }
  return findings;
}

async function checkKeys(entry: IssuerEntry, outbound: Outbound): Promise<IssuerFinding> {
  try {
    const { keys } = await fetchKeys(entry, outbound);
    const signing = keys.filter(({ use = 'sig' }) => use === 'sig').length;
    if (signing === 0) throw new Error('Its key set has no signing key.');
    return { ok: true, found: `It publishes ${signing} signing key${signing === 1 ? '' : 's'}.` };
  } catch (error) {
    // An issuer of opaque tokens need not have keys.
    return { ...failure(error as Error, 'jwksUri'), ok: entry.introspection !== undefined };
  }
}

async function checkIntrospection(introspection: Introspection): Promise<IssuerFinding> {
  try {
    const claims = await introspection.ask(introspection.entry.prefix + randomId());
    if (claims) return { ok: false, found: 'It calls a made-up token active.', fix: 'Check introspection.url.' };
    return { ok: true, found: "It accepts the gateway's client for introspection." };
  } catch (error) {
    return failure(error as Error, 'introspection.url, clientId and clientSecret');
  }
}

function failure(error: Error, keys: string): IssuerFinding {
  // A connection that fails on several addresses has a code and no message.
  const found = error.message || String((error as NodeJS.ErrnoException).code);
  if (error instanceof NoMetadata) {
    return { ok: false, found, fix: `Spell issuer exactly as its tokens do, final slash included, or set ${keys}.` };
  }
  if (error instanceof RefusedAddress) return { ok: false, found, fix: `If you trust that URL, set ${keys}.` };
  return { ok: false, found, fix: `Check issuer, ${keys}, and any proxy or NODE_EXTRA_CA_CERTS that it needs.` };
}
