import type { Catalog } from '../../catalog/catalog.ts';
import { FOR_BROWSING } from '../../catalog/lookup.ts';
import type { Config } from '../../config/schema/config.ts';
import type { Json } from '../../json/json.ts';
import { toBytes } from '../../json/splice.ts';
import type { Outbound } from '../../net/outbound.ts';
import type { Call } from '../../protocol/call.ts';
import type { Item } from '../../protocol/item.ts';
import { Message } from '../../protocol/message.ts';
import { ownResult } from '../../protocol/results.ts';
import { lazy } from '../../runtime/lazy.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Server } from '../../upstream/server.ts';
import type { View } from '../routing/view.ts';
import { gather, namesOf } from './gather.ts';
import type { Lists } from './list.ts';

export const SEARCH_TOOL = 'search_tools';
export const CALL_TOOL = 'call_tool';
export const SEARCH_INSTRUCTIONS = `Find a tool with ${SEARCH_TOOL}, then run it with ${CALL_TOOL}.`;

const DEFAULT_RESULTS = 5;
const MAX_RESULTS = 25;
const MAX_QUERY_LENGTH = 500;

const TOOLS = [
  {
    name: SEARCH_TOOL,
    title: 'Search tools',
    description: `Finds tools by what they do. Returns the best matches first, with full schemas for ${CALL_TOOL}.`,
    inputSchema: {
      type: 'object',
      properties: {
        query: { type: 'string', maxLength: MAX_QUERY_LENGTH, description: 'Keywords, such as "create invoice".' },
        limit: { type: 'integer', minimum: 1, maximum: MAX_RESULTS, default: DEFAULT_RESULTS },
      },
      required: ['query'],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  {
    name: CALL_TOOL,
    title: 'Call a tool',
    description: `Runs a tool that ${SEARCH_TOOL} found.`,
    inputSchema: {
      type: 'object',
      properties: {
        name: { type: 'string', description: `The tool's name, exactly as ${SEARCH_TOOL} gave it.` },
        arguments: { type: 'object', description: "Arguments that fit the tool's inputSchema." },
      },
      required: ['name'],
    },
  },
];

interface Parts {
  readonly catalog: Catalog;
  readonly lists: Lists;
  readonly config: Pick<Config, 'search'>;
  readonly outbound: Outbound;
  readonly log: Log;
}

/** What a group with `search: true` offers in place of its tools. */
export class Search {
  /** Its word lists take time and memory to load. */
  private readonly ranker = lazy(async () => {
    const { config, outbound, log } = this.parts;
    const { Ranker } = await import('../search/ranker.ts');
    return new Ranker(config.search.embeddings, outbound.fetch, log);
  });

  constructor(private readonly parts: Parts) {}

  list(call: Call): Message {
    return Message.result(call.request.id, ownResult({ tools: TOOLS, ttlMs: 0, cacheScope: 'public' }));
  }

  async find(call: Call, view: View): Promise<Message> {
    const { id, params } = call.request;
    const query = params?.get('arguments')?.get('query')?.string?.trim().slice(0, MAX_QUERY_LENGTH);
    if (!query) return Message.toolError(id, 'Give "query": a few words on what the tool should do.');
    const limit = Math.min(Math.max(params?.get('arguments')?.get('limit')?.number ?? DEFAULT_RESULTS, 1), MAX_RESULTS);

    const known = (server: Server) => this.parts.catalog.offered(server, call, 'tools/list', FOR_BROWSING);
    const { parts, failed } = await gather(view.servers, call, known);
    const partAt = (list: number) => parts[list] as (typeof parts)[number];
    const searched = parts.map(({ server, value }) => ({ server: server.name, items: value.items }));
    const shows = (list: number, item: Item) => view.shows(partAt(list).server, item);
    const hits = await (await this.ranker()).rank(searched, query, Math.floor(limit), shows);
    const tools = hits.map(({ list, item }) => this.parts.lists.expose(partAt(list).server, partAt(list).value, item));
    const structuredContent = toBytes({ tools, notSearched: failed.length > 0 ? namesOf(failed) : undefined });
    const content = [{ type: 'text', text: structuredContent.toString() }];
    return Message.result(id, ownResult({ content, structuredContent }));
  }
}

/** Turns a use of `call_tool` into a call of the real tool, so that rules and limits apply to that one. */
export function unwrap(call: Call): Call | Message {
  const { request } = call;
  const params = request.params as Json;
  const name = params.get('arguments')?.get('name');
  const inner = params.get('arguments')?.get('arguments');
  if (name?.kind !== 'string' || (inner && !inner.isObject)) {
    return Message.toolError(request.id, `Give "name", a string from ${SEARCH_TOOL}, and "arguments", an object.`);
  }
  const real = request.edit((splice) => splice.merge(params, [], { name, arguments: inner ?? {} }));
  call.record.arguments = inner;
  return { ...call, request: real, paramHeaders: undefined };
}
