import type { IssuerFinding } from '../../auth/issuers/check-issuer.ts';
import { ItemPool, type Items } from '../../catalog/items.ts';
import { successful } from '../../catalog/server-error.ts';
import { fetchSnapshot } from '../../catalog/snapshot.ts';
import type { Config } from '../../config/schema/config.ts';
import type { ServerEntry } from '../../config/schema/servers.ts';
import { type Call, ownCall, ownRequest, sideCall } from '../../protocol/call.ts';
import { ByteBudget } from '../../runtime/byte-budget.ts';
import type { OperationSummary } from '../../upstream/openapi/operation.ts';
import type { Registry } from '../../upstream/registry.ts';
import type { Server } from '../../upstream/server.ts';
import { checkConnecting, explainRefusal } from './credential.ts';
import { diagnose } from './diagnosis.ts';
import { leftOut, unusedTags } from './openapi.ts';

/** Long enough for `npx` to fetch a server. */
const TIMEOUT_MS = 30_000;
const MAX_WITHHELD = 10;

interface CheckParts {
  readonly registry: Registry;
  /** The last lines that a stdio server printed. */
  readonly lastWords?: (server: string) => Promise<string[]>;
  /** Is given the tools that the server lists. */
  readonly onTools?: (tools: Items) => void;
  /** Is given the operations of a REST service's document. */
  readonly onOperations?: (operations: readonly OperationSummary[]) => void;
}

/** Asks each address of a server what it offers, and calls no tool. */
export async function checkServer(
  name: string,
  entry: ServerEntry,
  config: Config,
  { registry, lastWords, onTools, onOperations }: CheckParts,
): Promise<IssuerFinding[]> {
  const checkAt = async (url?: string): Promise<IssuerFinding[]> => {
    const reservation = new ByteBudget(config.bounds.bufferedBytes, 1).reservation('');
    let server: Server | undefined;
    const explain = async (error: unknown): Promise<IssuerFinding[]> => {
      const finding = explainRefusal(error, entry, config) ?? diagnose(error, entry);
      const printed = (await lastWords?.(name)) ?? [];
      return [
        printed.length > 0 ? { ...finding, found: `${finding.found} It printed: ${printed.join(' | ')}` } : finding,
      ];
    };
    try {
      const timeout = Math.min(entry.timeout ?? TIMEOUT_MS, TIMEOUT_MS);
      server = registry.open(name, { ...entry, url: url === undefined ? undefined : [url], timeout });
      const discover = ownCall(ownRequest('server/discover'), reservation);
      const found = await survey(server, discover, onTools).catch(explain);
      const operations = server.openApi?.operations;
      if (operations) {
        onOperations?.(operations);
        found.push(
          ...leftOut(operations, MAX_WITHHELD),
          ...(await server.probeService(discover).then(() => [], explain)),
        );
      }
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

async function survey(server: Server, discover: Call, onTools: CheckParts['onTools']): Promise<IssuerFinding[]> {
  const hasTools = successful(await server.send(discover))
    .result?.get('capabilities')
    ?.get('tools');
  const tools = hasTools && (await fetchSnapshot(server, sideCall(discover, 'tools/list'), new ItemPool()));
  if (tools) onTools?.(tools.items);
  const count = tools?.items.size ?? 0;
  const { era, transport } = server.upstream.detected;
  const kind = server.openApi ? 'A REST service' : `A ${era} server over ${transport}`;
  const withheld = (tools?.items.withheld ?? []).slice(0, MAX_WITHHELD).map(({ name, reason }) => ({
    ok: true,
    found: `The tool "${name}" is withheld: ${reason}`,
    fix: server.entry.tools
      ? 'Fix its definition in the server, or its override.'
      : 'Fix its definition in the server.',
  }));
  const unused = (tools?.items.unusedOverrides ?? []).map(({ name, reason }) => ({
    ok: true,
    found: `An override for "${name}" has no effect: ${reason}.`,
    fix: "Correct it or remove it. Overrides use the server's own names.",
  }));
  return [
    { ok: true, found: `${kind}, with ${count} tool${count === 1 ? '' : 's'}.` },
    ...withheld,
    ...unused,
    ...(tools ? unusedTags(server.entry, tools.items) : []),
    ...(tools?.problem
      ? [{ ok: true, found: `Its list of tools ends early: ${tools.problem}.`, fix: 'Fix its paging.' }]
      : []),
  ];
}
