import { listIn, objectIn, type Values } from '../../shared/components/form.tsx';
import type { Server } from './health.tsx';

type Entry = Server['entry'];
type Settings = Record<string, unknown>;

const SWITCHES = ['pin', 'validateArguments'] as const;

/** What the fields of the settings form hold for an entry before anyone types. Secrets are never read, so theirs are empty. */
export function valuesOf(entry?: Entry): Values {
  return {
    title: entry?.title,
    url: entry?.url?.join(' '),
    openapi: entry?.openapi,
    type: entry?.auth?.type,
    issuer: entry?.auth?.issuer,
    clientId: entry?.auth?.clientId,
    scopes: entry?.auth?.scopes?.join(' '),
    ownerGroups: entry?.owners?.groups?.join(', '),
    timeout: entry?.timeoutMs ? `${entry.timeoutMs / 1000}s` : undefined,
  };
}

/**
 * The settings that the form changes: the body of a PATCH, or without `entry` a whole new entry. `null` removes a
 * setting. A field that the form does not show changes nothing.
 */
export function changesIn(values: Values, entry?: Entry): Settings {
  const before = valuesOf(entry);
  const changed = (field: string, read: (text: string) => unknown = String) => {
    const text = values[field];
    if (text === undefined || text === (before[field] ?? '')) return undefined;
    return text === '' ? null : read(text);
  };
  const words = (text: string) => text.split(/\s+/);
  const isNewType = changed('type') !== undefined;
  const ofAuth = (field: string, read?: (text: string) => unknown) =>
    isNewType ? (values[field] && (read ?? String)(values[field])) || undefined : changed(field, read);
  const auth = {
    type: changed('type'),
    issuer: ofAuth('issuer'),
    clientId: ofAuth('clientId'),
    clientSecret: ofAuth('clientSecret'),
    scopes: ofAuth('scopes', words),
  };
  const groups = changed('ownerGroups', listIn);
  const switches = SWITCHES.filter((name) => values.switches && Boolean(values[name]) !== Boolean(entry?.[name]));

  const changes = withoutEmpty({
    title: changed('title'),
    url: changed('url', (text) => (words(text).length > 1 ? words(text) : text)),
    openapi: changed('openapi'),
    timeout: changed('timeout'),
    auth: auth.type === null ? null : withoutEmpty(auth),
    headers: withoutEmpty({ ...secretsIn(values, 'headers', entry), ...headersIn(values.headers) }),
    env: withoutEmpty(secretsIn(values, 'env', entry)),
    owners:
      groups === undefined ? undefined : (withoutEmpty({ ...entry?.owners, groups: groups ?? undefined }) ?? null),
    ...Object.fromEntries(switches.map((name) => [name, Boolean(values[name])])),
  });
  return { ...changes, ...objectIn(values.more, 'Other settings') };
}

/** Drops what is `undefined`, and is `undefined` itself if nothing is left. */
export function withoutEmpty<T extends object>(settings: T): T | undefined {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  return given.length > 0 ? (Object.fromEntries(given) as T) : undefined;
}

function secretsIn(values: Values, setting: 'headers' | 'env', entry?: Entry): Settings {
  const changeOf = (field: string) => (values[`remove ${field}`] ? null : values[field] || undefined);
  return Object.fromEntries(Object.keys(entry?.[setting] ?? {}).map((name) => [name, changeOf(`${setting} ${name}`)]));
}

function headersIn(text = ''): Settings {
  const lines = text.split('\n').filter((line) => line.trim());
  const pairs = lines.map((line, index) => {
    const [, name, value = ''] = /^\s*([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Header ${index + 1} must be written as "name: value".`);
    return [name, value.trim()];
  });
  return Object.fromEntries(pairs);
}
