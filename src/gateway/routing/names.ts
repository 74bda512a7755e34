import { hash } from 'node:crypto';
import type { Item } from '../../protocol/item.ts';

const SEPARATOR = '__';
const MAX_LENGTH = 64;
const SAFE = /^[\w-]{1,64}$/;
const HASH_LENGTH = 8;
const HASHED = /_[\da-f]{8}$/;
const APP_SCHEME = 'ui://';
const PREFIXED_URI = /^(?:ui:\/\/([a-z][a-z\d-]*)\/|([a-z][a-z\d-]*)\+)/;

export interface Split {
  readonly server: string;
  readonly rest: string;
}

/** An item's name or URI on a merged endpoint. Hosts take any name for an event type, so that only gets its prefix. */
export function exposeAs(kind: Item['kind'], server: string, name: string): string {
  if (isNamedByUri(kind)) return exposeUri(server, name);
  return kind === 'event' ? server + SEPARATOR + name : exposeName(server, name);
}

export function splitAs(kind: Item['kind'], exposed: string): Split | undefined {
  return isNamedByUri(kind) ? splitUri(exposed) : splitName(exposed);
}

function isNamedByUri(kind: Item['kind']): boolean {
  return kind === 'resource' || kind === 'skill';
}

/** A tool's or prompt's name on a merged endpoint. One that hosts would refuse is made safe, and told apart by a hash. */
export function exposeName(server: string, name: string): string {
  const joined = server + SEPARATOR + name;
  if (SAFE.test(joined)) return joined;
  const suffix = hash('sha256', JSON.stringify(name)).slice(0, HASH_LENGTH);
  return `${joined.replace(/[^\w-]/g, '_').slice(0, MAX_LENGTH - HASH_LENGTH - 1)}_${suffix}`;
}

/** A slug has no underscore, so the first separator is ours. */
export function splitName(exposed: string): Split | undefined {
  const at = exposed.indexOf(SEPARATOR);
  return at > 0 ? { server: exposed.slice(0, at), rest: exposed.slice(at + SEPARATOR.length) } : undefined;
}

/** Whether only the server's catalog can say what the name stands for. */
export function mayBeHashed(exposed: string): boolean {
  return HASHED.test(exposed);
}

/** A resource's URI or template on a merged endpoint. Hosts know an MCP App by its scheme, so that one is kept. */
export function exposeUri(server: string, uri: string): string {
  return uri.startsWith(APP_SCHEME) ? `${APP_SCHEME}${server}/${uri.slice(APP_SCHEME.length)}` : `${server}+${uri}`;
}

export function splitUri(exposed: string): Split | undefined {
  const [prefix, app, server] = PREFIXED_URI.exec(exposed) ?? [];
  if (prefix === undefined) return undefined;
  const rest = exposed.slice(prefix.length);
  return app ? { server: app, rest: APP_SCHEME + rest } : { server: server as string, rest };
}

/** Whether a URI could be an expansion of an RFC 6570 template. Any text may stand for an expression. */
export function fitsTemplate(template: string, uri: string): boolean {
  const [first = '', ...literals] = template.split(/\{[^{}]*\}/);
  const last = literals.pop();
  if (last === undefined) return uri === first;
  let at = uri.startsWith(first) ? first.length : -1;
  for (const literal of literals) {
    const found = at < 0 ? -1 : uri.indexOf(literal, at);
    at = found < 0 ? -1 : found + literal.length;
  }
  return at >= 0 && uri.length - last.length >= at && uri.endsWith(last);
}
