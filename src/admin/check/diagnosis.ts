import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import { ServerError } from '../../catalog/server-error.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { Fault } from '../../protocol/errors.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';

/** Why a request to a server failed and what to do about it, in words for its operator. */
export function diagnose(error: unknown, entry: ServerEntry): IssuerFinding {
  const failed = (found: string, fix: string) => ({ ok: false, found, fix });
  if (error instanceof ServerError) return failed(`It answered with an error: ${error.message}`, 'See its own log.');
  if (!(error instanceof Fault)) return failed(reasonOf(error), 'Check its entry, and the files that it names.');

  // A fault's advice is written for callers. The operator gets its cause, or else its first sentence.
  const found = error.cause ? reasonOf(error.cause) : error.message.replace(/\. .*/, '.');
  if (entry.command) return failed(found, 'Run its command by hand. It gets only the variables in its "env".');
  if (error.kind === 'server_refused') return failed(found, 'It wants a credential. Check its "headers" or "auth".');
  if (error.kind === 'server_bad_reply' && entry.openapi)
    return failed(found, 'Check the document that "openapi" names, and "url".');
  if (error.kind === 'server_bad_reply')
    return failed(found, 'Check that "url" is the MCP endpoint, often ending in /mcp.');
  if (/certificate/i.test(found)) return failed(found, 'Name its authority in "tls.ca", or in NODE_EXTRA_CA_CERTS.');
  return failed(found, 'Check that it is running, and that "url" can be reached from here, through any proxy.');
}
