import { readFile, stat } from 'node:fs/promises';
import { type HeaderFields, NOBODY } from '../../protocol/call.ts';
import { Fault, formatBytes } from '../../protocol/errors.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { refusedByStatus } from '../faults.ts';
import { Address } from '../transports/http/address.ts';
import type { UpstreamContext } from '../upstream.ts';
import { serviceUrls } from './service-urls.ts';

const MAX_REDIRECTS = 5;

export interface DocumentVersion {
  readonly bytes: Buffer;
  /** Stays the same while the document does: an ETag, or a file's time and size. */
  readonly validator: string | undefined;
}

/** `problem` finishes the sentence "The document ...". It may name paths and addresses, so callers are not told. */
export class DocumentFault extends Fault {
  constructor(server: string, problem: string) {
    const message = `The OpenAPI document of the server "${server}" cannot be used. Tell the gateway's operator.`;
    super('server_bad_reply', message, { cause: `Its OpenAPI document ${problem}.`, unsent: true });
  }
}

/** `undefined` if the file still has this validator. */
export async function readDocument(
  path: string,
  known: string | undefined,
  { name, bounds }: UpstreamContext,
): Promise<DocumentVersion | undefined> {
  const unreadable = ({ code }: NodeJS.ErrnoException) =>
    Promise.reject(
      new DocumentFault(name, code === 'ENOENT' ? `${path} does not exist` : `${path} cannot be read (${code})`),
    );
  const stats = await stat(path).catch(unreadable);
  const validator = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  if (validator === known) return undefined;
  if (!stats.isFile()) throw new DocumentFault(name, `${path} is not a file`);
  if (stats.size > bounds.serverMessage)
    throw new DocumentFault(name, `is over the limit of ${formatBytes(bounds.serverMessage)} (bounds.serverMessage)`);
  return { bytes: await readFile(path).catch(unreadable), validator };
}

/** `undefined` if the document still has this validator. Credentials go only to the service's own origin. */
export async function fetchDocument(
  href: string,
  known: string | undefined,
  context: UpstreamContext,
  credential: HeaderFields | undefined,
  cancellation: Cancellation,
): Promise<DocumentVersion | undefined> {
  const { name, entry, budget } = context;
  const origins = serviceUrls(entry).map((url) => new URL(url).origin);
  const bare = { ...entry, headers: {}, tls: entry.tls?.ca ? { ca: entry.tls.ca } : undefined };

  let url = new URL(href);
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const isService = origins.includes(url.origin);
    const address = new Address(url.href, { ...context, entry: isService ? entry : bare });
    const reservation = budget.reservation(NOBODY.key);
    const headers = {
      accept: 'application/json, application/yaml;q=0.9, */*;q=0.5',
      'accept-encoding': 'gzip',
      ...(known && { 'if-none-match': known }),
      ...(isService && credential),
    };
    const reply = await address.send({ method: 'GET', headers, cancellation, reservation }).finally(() => {
      reservation.close();
      return address.close();
    });
    const { status, body = Buffer.alloc(0) } = reply;
    const { location, etag, 'www-authenticate': challenge } = reply.headers;
    if (status === 304) return undefined;
    if (status < 300) return { bytes: body, validator: etag };
    // A challenge makes the gateway replace a token. That must not be a person's, which is never sent for the document.
    const isChallenge = status === 401 && isService && entry.auth?.type === 'clientCredentials';
    if (isChallenge || (status >= 502 && status <= 504)) throw refusedByStatus(name, status, challenge?.toString());
    const next = status < 400 && location ? URL.parse(String(location), url.href) : undefined;
    if (!next) throw new DocumentFault(name, `cannot be fetched: HTTP ${status}`);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol)
      throw new DocumentFault(name, 'is redirected to a URL that does not use HTTPS');
    url = next;
  }
  throw new DocumentFault(name, `is redirected more than ${MAX_REDIRECTS} times`);
}
