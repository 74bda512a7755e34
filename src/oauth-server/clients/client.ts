import type { AuthConfig } from '../../config/schema/auth.ts';

/** The hosts on which any port may be used (RFC 8252 §7.3). */
const LOOPBACK = new Set(['localhost', '127.0.0.1', '[::1]']);
/** Schemes that a browser runs or fetches itself, so that they cannot stand for an installed application. */
const NOT_AN_APP = /^(https?|wss?|ftp|file|data|blob|about|javascript|vbscript|view-source|filesystem|intent|mailto):$/;

/** An OAuth client, however it became known. */
export interface Client {
  readonly id: string;
  readonly source: 'config' | 'document' | 'registration';
  readonly name: string;
  readonly redirectUris: readonly string[];
  /** Whether it may come without credentials. It may have keys as well. */
  readonly public: boolean;
  /** The `digest` of its secret. */
  readonly secretHash?: string | undefined;
  readonly jwks?: { keys: Record<string, unknown>[] } | undefined;
  readonly jwksUri?: string | undefined;
  readonly machine?: boolean;
  readonly scopes?: readonly string[] | undefined;
}

/** Where a redirect URI leads, or `undefined` when no code may be sent there. */
export function destinationOf(uri: string): 'web' | 'loopback' | 'app' | undefined {
  if (!URL.canParse(uri) || /[^!-~]|[#\\]/.test(uri)) return undefined;
  const { protocol, hostname, username, password } = new URL(uri);
  if (username || password) return undefined;
  if (/^https?:$/.test(protocol) && LOOPBACK.has(hostname)) return 'loopback';
  if (protocol === 'https:') return 'web';
  return NOT_AN_APP.test(protocol) ? undefined : 'app';
}

/** Whether a code for this client may be sent to `uri`. It must match exactly, but for the port on loopback. */
export function hasRedirect({ redirectUris }: Client, uri: string): boolean {
  const destination = destinationOf(uri);
  const anyPort = destination === 'loopback' && new URL(uri).protocol === 'http:';
  const withoutPort = (url: string) => Object.assign(new URL(url), { port: '' }).href;
  const matches = (own: string) => own === uri || (anyPort && withoutPort(own) === withoutPort(uri));
  return destination !== undefined && redirectUris.some(matches);
}

/** The name of a destination in `allowClients.redirectHosts`. */
export function redirectHostOf(uri: string): string {
  const { protocol, hostname } = new URL(uri);
  const destination = destinationOf(uri);
  if (destination === 'loopback') return 'localhost';
  return destination === 'app' ? protocol : hostname;
}

export function isListed(id: string, allowClients: AuthConfig['allowClients']): boolean {
  const matches = (entry: string) => (entry.endsWith('*') ? id.startsWith(entry.slice(0, -1)) : id === entry);
  return allowClients?.metadataUrls.some(matches) ?? false;
}
