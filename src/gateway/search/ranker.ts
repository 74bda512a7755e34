import type { Items } from '../../catalog/items.ts';
import type { EmbeddingsEntry } from '../../config/schema/search.ts';
import type { Fetch } from '../../net/bounded-fetch.ts';
import type { Item } from '../../protocol/item.ts';
import type { Log } from '../../telemetry/log.ts';
import { Embeddings } from './embeddings.ts';
import { buildIndex, type KeywordIndex, scoreKeywords } from './keyword-index.ts';

/** Reciprocal rank fusion takes this many of each ranking, and adds `1 / (FUSION_OFFSET + rank)` for each. */
const FUSED = 50;
const FUSION_OFFSET = 10;

export interface ToolList {
  readonly server: string;
  readonly items: Items;
}

export interface Hit {
  /** The position of its list among those that were searched. */
  readonly list: number;
  readonly item: Item;
  readonly score: number;
}

type Filter = (list: number, item: Item) => boolean;

/** Ranks tools for a query: by keywords, blended with embeddings where those are configured and at hand. */
export class Ranker {
  private readonly indexed = new WeakMap<Items, { tools: Item[]; index: Promise<KeywordIndex> }>();
  private readonly embeddings: Embeddings | undefined;

  constructor(embeddings: EmbeddingsEntry | undefined, fetch: Fetch, log: Log) {
    this.embeddings = embeddings && new Embeddings(embeddings, fetch, log);
  }

  async rank(lists: readonly ToolList[], query: string, limit: number, shows: Filter): Promise<Hit[]> {
    const indexed = lists.map((list) => this.indexOf(list));
    const tools = indexed.map((each) => each.tools);
    const [indexes, similarities] = await Promise.all([
      Promise.all(indexed.map(({ index }) => index)),
      this.embeddings?.score(tools, query),
    ]);
    const byKeywords = best(tools, scoreKeywords(indexes, query), similarities ? FUSED : limit, shows);
    return similarities ? fuse([byKeywords, best(tools, similarities, FUSED, shows)]).slice(0, limit) : byKeywords;
  }

  private indexOf({ server, items }: ToolList) {
    let indexed = this.indexed.get(items);
    if (!indexed) {
      const tools = [...items.values()];
      indexed = { tools, index: buildIndex(server, tools) };
      this.indexed.set(items, indexed);
    }
    return indexed;
  }
}

/** The `limit` highest scores among the tools that are shown. Rules are asked only about a tool that would make it. */
function best(tools: readonly Item[][], scores: readonly Float32Array[], limit: number, shows: Filter): Hit[] {
  const hits: Hit[] = [];
  for (const [list, ofList] of scores.entries()) {
    ofList.forEach((score, position) => {
      if (score <= (hits[limit - 1]?.score ?? 0)) return;
      const item = tools[list]?.[position] as Item;
      if (!shows(list, item)) return;
      hits.splice(hits.findLastIndex((hit) => hit.score >= score) + 1, 0, { list, item, score });
      hits.length = Math.min(hits.length, limit);
    });
  }
  return hits;
}

function fuse(rankings: readonly Hit[][]): Hit[] {
  const fused = new Map<Item, Hit>();
  for (const ranking of rankings) {
    for (const [rank, hit] of ranking.entries()) {
      fused.set(hit.item, { ...hit, score: (fused.get(hit.item)?.score ?? 0) + 1 / (FUSION_OFFSET + rank) });
    }
  }
  return [...fused.values()].sort((a, b) => b.score - a.score);
}
