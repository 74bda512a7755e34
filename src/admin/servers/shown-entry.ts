import { perCallerUses } from '../../config/per-caller.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { secretsOf } from '../../config/secrets.ts';
import { mapScalars } from '../../config/tree.ts';
import { isUrl } from '../../upstream/openapi/service-urls.ts';
import { HIDDEN, type ShownEntry } from '../schemas/servers.ts';

/** Masking shorter values, such as `true` or a port, would garble ordinary text. */
const MIN_SECRET_LENGTH = 6;

/** Hides an entry's secrets in a text, such as a server's error message that repeats its key. */
export function secretMask(entry: ServerEntry): (text: string) => string {
  const clientSecret = entry.auth && 'clientSecret' in entry.auth ? (entry.auth.clientSecret ?? []) : [];
  const secrets = secretsOf(entry)
    .concat(clientSecret)
    .flatMap((secret) => [secret, secret.replace(/^(bearer|basic|token) +/i, '')])
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH);
  // Each secret is looked for in the original text. Otherwise one that an owner chose could break up another's match.
  return (text) => {
    const units = text.split('');
    for (const secret of secrets) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
        units.fill('\0', at, at + secret.length);
    }
    return units.join('').replace(/\0+/g, HIDDEN);
  };
}

/** A copy of a JSON value, with `mask` applied to its strings. */
export function masked<T>(value: unknown, mask: (text: string) => string): T {
  const plain = JSON.parse(JSON.stringify(value));
  return mapScalars(plain, (scalar) => (typeof scalar === 'string' ? mask(scalar) : scalar)) as T;
}

/**
 * An entry without its secrets. It names what may be shown, so a setting that is added later is hidden until it is
 * listed here. Only admins see what variables and files supplied to an address or a command.
 */
export function shownEntry(entry: ServerEntry, forAdmin: boolean): ShownEntry {
  const maskFilled = secretMask({ ...entry, headers: {}, env: {}, auth: undefined });
  const mask = forAdmin ? String : maskFilled;
  const { url, headers, env, auth, command, type, protocol, shared, pin, owners, include, exclude } = entry;
  const namesOf = (map: object) => Object.fromEntries(Object.keys(map).map((name) => [name, HIDDEN]));
  const client = auth?.type === 'identity' ? undefined : auth;
  return {
    title: entry.title && maskFilled(entry.title),
    url: url?.map((each) => shownUrl(mask(each))),
    openapi: entry.openapi && (isUrl(entry.openapi) ? shownUrl(mask(entry.openapi)) : mask(entry.openapi)),
    headers: namesOf(headers),
    env: namesOf(env),
    auth: auth && {
      type: auth.type,
      issuer: client?.issuer && shownUrl(mask(client.issuer)),
      clientId: client?.clientId && mask(client.clientId),
      scopes: client?.scopes?.map((scope) => mask(scope)),
    },
    command: command && mask(command),
    tools: entry.tools && masked<ShownEntry['tools']>(entry.tools, maskFilled),
    personal: perCallerUses(entry).personal,
    timeoutMs: entry.timeout,
    maxInFlight: entry.maxInFlight,
    validateArguments: entry.validateArguments,
    ...{ type, protocol, shared, pin, owners, include, exclude },
  };
}

/** Some hosted servers put the key in the query, or in a long segment of the path. */
function shownUrl(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed) return HIDDEN;
  return parsed.origin + parsed.pathname.replace(/[^/]{20,}/g, HIDDEN) + (parsed.search && `?${HIDDEN}`);
}
