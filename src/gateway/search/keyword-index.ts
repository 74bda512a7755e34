import { setImmediate } from 'node:timers/promises';
import { asShown, type Item } from '../../protocol/item.ts';
import { exposeName } from '../routing/names.ts';
import { exactTerm, forEachTerm } from './terms.ts';

/** BM25's two constants: how soon repeating a term stops helping, and how much a long text is held against a tool. */
const SATURATION = 1.6;
const LENGTH_PENALTY = 0.5;
const FIELDS = { name: 2, title: 2, description: 1, server: 0.5, parameter: 0.5, parameterText: 0.3 };
/** A name made of several words, such as `get_user`, is rarely typed by chance. */
const EXACT_NAME_WEIGHT = 3;
const MAX_TEXT_LENGTH = 4000;
const TURN_MS = 10;

/** The terms of one server's tools. Each server has its own, so that a change at one rebuilds nothing else. */
export interface KeywordIndex {
  readonly lengths: Float32Array;
  readonly totalLength: number;
  /** For each term, pairs of a tool's position and how often the term is in it. */
  readonly postings: ReadonlyMap<string, readonly number[]>;
}

/** Frequencies are kept in tenths, since small integers take half the memory. */
const TENTHS = 10;

export async function buildIndex(server: string, tools: readonly Item[]): Promise<KeywordIndex> {
  const postings = new Map<string, number[]>();
  const lengths = new Float32Array(tools.length);
  let pauseAt = performance.now() + TURN_MS;
  for (const [position, tool] of tools.entries()) {
    const count = (term: string, tenths: number) => {
      const list = postings.get(term);
      if (!list) postings.set(term, [position, tenths]);
      else if (list.at(-2) === position) list[list.length - 1] = (list.at(-1) as number) + tenths;
      else list.push(position, tenths);
    };
    let length = 0;
    for (const [text, weight] of fieldsOf(server, asShown(tool))) {
      forEachTerm(text?.slice(0, MAX_TEXT_LENGTH) ?? '', (term, importance) => {
        count(term, Math.round(weight * TENTHS));
        length += weight * importance;
      });
    }
    const { name } = asShown(tool);
    for (const each of [name, exposeName(server, name)]) count(exactTerm(each), FIELDS.name * TENTHS);
    lengths[position] = length;
    if (performance.now() < pauseAt) continue;
    await setImmediate();
    pauseAt = performance.now() + TURN_MS;
  }
  return { lengths, totalLength: lengths.reduce((sum, length) => sum + length, 0), postings };
}

/** The BM25 score of each tool of each index, as if they were one collection. */
export function scoreKeywords(indexes: readonly KeywordIndex[], query: string): Float32Array[] {
  const weights = new Map<string, number>();
  forEachTerm(query, (term, weight) => weights.set(term, (weights.get(term) ?? 0) + weight));
  for (const [term, weight] of weights) if (weight > 1) weights.set(term, Math.sqrt(weight));
  for (const word of query.split(/[\s,"'`]+/)) {
    if (word === query || /\w[_.-]\w|[a-z][A-Z]/.test(word)) weights.set(exactTerm(word), EXACT_NAME_WEIGHT);
  }

  const tools = indexes.reduce((sum, { lengths }) => sum + lengths.length, 0);
  const averageLength = indexes.reduce((sum, { totalLength }) => sum + totalLength, 0) / tools || 1;
  const scores = indexes.map(({ lengths }) => new Float32Array(lengths.length));
  for (const [term, weight] of weights) {
    const lists = indexes.map(({ postings }) => postings.get(term) ?? []);
    const having = lists.reduce((sum, list) => sum + list.length / 2, 0);
    const rarity = weight * Math.log(1 + (tools - having + 0.5) / (having + 0.5));
    for (const [i, list] of lists.entries()) {
      const [{ lengths }, own] = [indexes[i] as KeywordIndex, scores[i] as Float32Array];
      for (let at = 0; at < list.length; at += 2) {
        const position = list[at] as number;
        const frequency = (list[at + 1] as number) / TENTHS;
        const damping =
          SATURATION * (1 - LENGTH_PENALTY + (LENGTH_PENALTY * (lengths[position] as number)) / averageLength);
        own[position] = (own[position] as number) + (rarity * frequency) / (frequency + damping);
      }
    }
  }
  return scores;
}

function fieldsOf(server: string, { name, definition }: Item): [string | undefined, number][] {
  const { title, description, annotations, inputSchema } = definition.parse() as Tool;
  const parameters = Object.entries(inputSchema.properties ?? {}).flatMap(([key, schema]): [string, number][] => [
    [key, FIELDS.parameter],
    [
      [schema?.description, schema?.enum]
        .flat()
        .filter((text) => typeof text === 'string')
        .join(' '),
      FIELDS.parameterText,
    ],
  ]);
  return [
    [name, FIELDS.name],
    [title ?? annotations?.title, FIELDS.title],
    [description, FIELDS.description],
    [server, FIELDS.server],
    ...parameters,
  ];
}

/** Listed tools have passed the catalog's checks, which leave the contents of a property's schema open. */
interface Tool {
  readonly title?: string;
  readonly description?: string;
  readonly annotations?: { readonly title?: string };
  readonly inputSchema: { readonly properties?: Record<string, { description?: unknown; enum?: unknown } | null> };
}
