import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import { fetchListing } from '../../catalog/fetch-list.ts';
import { ItemPool } from '../../catalog/items.ts';
import { ServerError, successful } from '../../catalog/server-error.ts';
import type { Config } from '../../config/schema/config.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { type Call, ownCall, ownRequest, sideCall } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { ByteBudget } from '../../runtime/byte-budget.ts';
import { reasonOf } from '../../telemetry/error-summary.ts';
import type { Server } from '../../upstream/server.ts';
import { checkConnecting, explainRefusal } from './credential.ts';
import type { DryRun } from './dry-run.ts';

/** Long enough for `npx` to fetch a server. */
const PATIENCE_MS = 30_000;
const MAX_WITHHELD = 10;

/** Asks each address of a server what it offers, and calls no tool. */
export async function checkServer(
  name: string,
  entry: ServerEntry,
  config: Config,
  { registry, bounds, lastWords }: DryRun,
): Promise<IssuerFinding[]> {
  const checkAt = async (url?: string): Promise<IssuerFinding[]> => {
    const reservation = new ByteBudget(bounds.bufferedBytes, 1).reservation('');
    let server: Server | undefined;
    const explain = async (error: unknown): Promise<IssuerFinding[]> => {
      const finding = explainRefusal(error, entry, config) ?? failure(error, entry);
      const printed = await lastWords(name);
      return [
        printed.length > 0 ? { ...finding, found: `${finding.found} It printed: ${printed.join(' | ')}` } : finding,
      ];
    };
    try {
      const timeout = Math.min(entry.timeout ?? PATIENCE_MS, PATIENCE_MS);
      server = registry.open(name, { ...entry, url: url === undefined ? undefined : [url], timeout });
      const found = await survey(server, ownCall(ownRequest('server/discover'), reservation)).catch(explain);
      return [...found, ...(await checkConnecting(server, config))];
    } catch (error) {
      return await explain(error);
    } finally {
      await server?.retire();
    }
  };
  const { url: urls = [undefined] } = entry;
  const findings = await Promise.all(urls.map(checkAt));
  return findings.flatMap((ofUrl, index) =>
    ofUrl.map((finding) => (urls.length > 1 ? { ...finding, found: `url[${index}]: ${finding.found}` } : finding)),
  );
}

async function survey(server: Server, discover: Call): Promise<IssuerFinding[]> {
  const hasTools = successful(await server.send(discover))
    .result?.get('capabilities')
    ?.get('tools');
  const tools =
    hasTools && (await fetchListing(server, sideCall(discover, 'tools/list'), 'tools/list', new ItemPool()));
  const count = tools?.items.size ?? 0;
  const { era, transport } = server.upstream.detected;
  const withheld = (tools?.items.withheld ?? []).slice(0, MAX_WITHHELD).map(({ name, reason }) => ({
    ok: true,
    found: `The tool "${name}" is withheld: ${reason}`,
    fix: 'Mend its definition in the server.',
  }));
  return [
    { ok: true, found: `A ${era} server over ${transport}, with ${count} tool${count === 1 ? '' : 's'}.` },
    ...withheld,
  ];
}

function failure(error: unknown, entry: ServerEntry): IssuerFinding {
  const failed = (found: string, fix: string) => ({ ok: false, found, fix });
  if (error instanceof ServerError) return failed(`It answered with an error: ${error.message}`, 'See its own log.');
  if (!(error instanceof Fault)) return failed(reasonOf(error), 'Check its entry, and the files that it names.');

  // A fault's advice is written for callers. The operator gets its cause, or else its first sentence.
  const found = error.cause ? reasonOf(error.cause) : error.message.replace(/\. .*/, '.');
  if (entry.command) return failed(found, 'Run its command by hand. It gets only the variables in its "env".');
  if (error.kind === 'server_refused') return failed(found, 'It wants a credential. Check its "headers" or "auth".');
  if (error.kind === 'server_bad_reply')
    return failed(found, 'Check that "url" is the MCP endpoint, often ending in /mcp.');
  if (/certificate/i.test(found)) return failed(found, 'Name its authority in "tls.ca", or in NODE_EXTRA_CA_CERTS.');
  return failed(found, 'Check that it is running, and that "url" can be reached from here, through any proxy.');
}
