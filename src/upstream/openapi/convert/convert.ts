import { formatBytes } from '../../../protocol/errors.ts';
import type { Api, Operation, OperationSummary } from '../operation.ts';
import { BasePaths, type Locations } from './base-paths.ts';
import { Definitions } from './definitions.ts';
import { Document, isNode, listOf, nodeOf, textOf, Unusable } from './document.ts';
import { toolNames } from './names.ts';
import { foldHeader } from './parameters.ts';
import { parseDocument, stringify } from './parse.ts';
import { Schemas } from './schemas.ts';
import { toolOf, type Written } from './tool.ts';
import { upgrade } from './upgrade.ts';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace', 'query'];
const MAX_PATH_LENGTH = 2000;
const MAX_OPERATIONS = 20_000;

export interface Settings extends Locations {
  /** The names of the headers that the gateway sends itself. */
  readonly headers: readonly string[];
  /** The most bytes that the tools' definitions may take. */
  readonly maxBytes: number;
}

interface Found extends Written {
  readonly method: string;
  readonly path: string;
  readonly operationId: string | undefined;
}

/** Turns a document into tools. It throws `Unusable` for the whole document only: a bad operation is left out. */
export async function convert(file: Buffer, settings: Settings): Promise<Api> {
  const document = new Document(await upgrade(await parseDocument(file)));
  const bases = new BasePaths(document.root.servers, settings);
  const schemas = new Schemas(document);
  const supplied = { header: settings.headers.map(foldHeader), query: [...bases.service.searchParams.keys()] };
  const converters = { document, schemas, definitions: new Definitions(schemas), supplied };

  const summaries: OperationSummary[] = [];
  const found = operationsIn(document, summaries);
  if (found.length > MAX_OPERATIONS)
    throw new Unusable(`has more than ${MAX_OPERATIONS.toLocaleString('en')} operations`);
  const names = toolNames(found);
  const operations = new Map<string, Operation>();
  const routes: Api['routes'][number][] = [];
  const tools: Buffer[] = [];
  let size = 0;

  for (const [index, each] of found.entries()) {
    const { method, path, node, item } = each;
    const tags = listOf(node.tags).flatMap((tag) => textOf(tag) ?? []);
    const summary = { name: names[index] as string, method, path, tags, summary: textOf(node.summary ?? item.summary) };
    try {
      const [template, ownQuery] = splitPath(path);
      const route = { method, path: bases.of(node.servers ?? item.servers) + template };
      routes.push(route);
      const { definition, request } = toolOf(summary, each, converters);
      const query = [bases.service.search.slice(1), ownQuery].filter(Boolean).join('&');
      const bytes = Buffer.from((tools.length > 0 ? ',' : '') + stringify(definition));
      operations.set(summary.name, { ...route, query, ...request });
      tools.push(bytes);
      size += bytes.length;
      summaries.push(summary);
    } catch (error) {
      summaries.push({ ...summary, leftOut: reasonOf(error) });
    }
    if (size > settings.maxBytes)
      throw new Unusable(
        `gives a list of tools over the limit of ${formatBytes(settings.maxBytes)} (bounds.serverMessage)`,
      );
  }

  const { title, version } = nodeOf(document.root.info);
  return {
    title: textOf(title),
    version: textOf(String(version ?? '')),
    basePath: bases.of(),
    tools: Buffer.concat([Buffer.from('['), ...tools, Buffer.from(']')]),
    operations,
    routes,
    summaries,
  };
}

/** A path whose reference leads nowhere is added to `leftOut`. */
function operationsIn(document: Document, leftOut: OperationSummary[]): Found[] {
  const { paths, webhooks, components } = document.root;
  // Only from 3.1 on may a document go without paths. A file that was cut short must not replace a whole one.
  if (!isNode(paths) && !(document.hasJsonSchema && (webhooks || components))) throw new Unusable('has no "paths"');
  return Object.entries(nodeOf(paths)).flatMap(([path, written]) => {
    if (path.startsWith('x-')) return [];
    try {
      const item = document.resolve(written);
      const usual = Object.entries(item).filter(([key]) => METHODS.includes(key));
      const byMethod = usual.map(([key, node]) => [key.toUpperCase(), node] as const);
      return [...byMethod, ...Object.entries(nodeOf(item.additionalOperations))].map(([method, value]) => {
        const node = document.resolve(value);
        return { method, path, node, item, operationId: textOf(String(node.operationId ?? '')) };
      });
    } catch (error) {
      leftOut.push({ name: path, method: '*', path, tags: [], summary: undefined, leftOut: reasonOf(error) });
      return [];
    }
  });
}

/** Some documents tell operations on one path apart by a query, or by a fragment, which is not sent. */
function splitPath(written: string): [template: string, query: string] {
  if (written.length > MAX_PATH_LENGTH) throw new Unusable(`has a path of over ${MAX_PATH_LENGTH} characters`);
  const [, path = '', query = ''] = /^([^?#]*)\??([^#]*)/.exec(written) ?? [];
  if (!path.startsWith('/') || /^\/\/|\\|\/(\.|%2e){1,2}(\/|;|$)/i.test(path) || query.includes('{'))
    throw new Unusable('has a path that does not start with one "/", leads upward, or has parameters after a "?"');
  const encode = (text: string) =>
    text.replace(/\{[^{}]+\}|[^!-~]+/g, (part) => (part[0] === '{' ? part : encodeURI(part)));
  return [encode(path), encode(query)];
}

function reasonOf(error: unknown): string {
  return error instanceof Unusable ? `it ${error.message}` : `it is malformed (${(error as Error).message})`;
}
