import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { EmbeddingsEntry } from '../../config/schema/search.ts';
import type { Fetch } from '../../net/bounded-fetch.ts';
import { JSON_TYPE } from '../../protocol/http/headers.ts';
import { asShown, type Item } from '../../protocol/item.ts';
import { digest } from '../../runtime/digest.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { Log } from '../../telemetry/log.ts';

/** This many of the largest vectors in use fit in a reply that `Fetch` accepts. */
const BATCH = 12;
const MAX_TEXT_LENGTH = 2000;
const QUERY_TIMEOUT_MS = 2000;
const PAUSE_AFTER_FAILURE_MS = 10_000;
const KEPT_BYTES = 64 * 1024 * 1024;
const SCALE = 127;

const reply = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
});

/** A vector in a byte for each dimension. */
interface Vector {
  readonly values: Int8Array;
  readonly length: number;
}

/** Compares queries with tools by meaning, through an OpenAI-compatible service. Search never depends on it. */
export class Embeddings {
  /** By the digest of their text, so that a changed list costs only its changed tools. */
  private readonly kept = new LRUCache<string, Vector>({
    maxSize: KEPT_BYTES,
    sizeCalculation: ({ values }) => values.length,
  });
  /** `undefined` while they are being fetched. */
  private readonly byList = new WeakMap<readonly Item[], Vector[] | undefined>();
  private readonly queue = new SerialQueue();
  private pausedUntil = 0;

  constructor(
    private readonly entry: EmbeddingsEntry,
    private readonly fetch: Fetch,
    private readonly log: Log,
  ) {}

  /** Each tool's similarity to the query. `undefined` until every list has its vectors, and while the service fails. */
  async score(lists: readonly (readonly Item[])[], query: string): Promise<Float32Array[] | undefined> {
    if (performance.now() < this.pausedUntil) return undefined;
    const ready = lists.map((tools) => this.vectorsOf(tools));
    if (ready.includes(undefined)) return undefined;
    const [asked] = (await this.embed([query], AbortSignal.timeout(QUERY_TIMEOUT_MS)).catch(this.fail)) ?? [];
    return asked && ready.map((vectors) => Float32Array.from(vectors ?? [], (vector) => cosine(asked, vector)));
  }

  private vectorsOf(tools: readonly Item[]): Vector[] | undefined {
    if (!this.byList.has(tools)) {
      this.byList.set(tools, undefined);
      this.queue.run('', () => this.embedTools(tools)).catch((error) => this.byList.delete(tools) && this.fail(error));
    }
    return this.byList.get(tools);
  }

  private async embedTools(tools: readonly Item[]): Promise<void> {
    const texts = tools
      .map(asShown)
      .map(({ name, definition }) =>
        `${name}: ${definition.get('description')?.string ?? ''}`.slice(0, MAX_TEXT_LENGTH),
      );
    const vectors = new Map(texts.map((text) => [text, this.kept.get(digest(text))]));
    const missing = [...vectors.keys()].filter((text) => !vectors.get(text));
    while (missing.length > 0) {
      const batch = missing.splice(0, BATCH);
      for (const [i, vector] of (await this.embed(batch)).entries()) {
        vectors.set(batch[i] as string, vector);
        this.kept.set(digest(batch[i] as string), vector);
      }
    }
    this.byList.set(
      tools,
      texts.map((text) => vectors.get(text) as Vector),
    );
  }

  private async embed(input: string[], signal?: AbortSignal): Promise<Vector[]> {
    const { url, model, dimensions, headers } = this.entry;
    const body = JSON.stringify({ model, input, dimensions, encoding_format: 'float' });
    const response = await this.fetch(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': JSON_TYPE },
      body,
      signal,
    });
    if (!response.ok) throw new Error(`The answer has the status ${response.status}.`);
    const { data } = reply.parse(await response.json());
    if (data.length !== input.length) throw new Error(`It gave ${data.length} vectors for ${input.length} texts.`);
    return data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => quantize(embedding));
  }

  private readonly fail = (err: unknown): undefined => {
    this.pausedUntil = performance.now() + PAUSE_AFTER_FAILURE_MS;
    this.log.warn({ err }, 'search.embeddings failed, so search goes by keywords alone for now.');
  };
}

function quantize(embedding: readonly number[]): Vector {
  const largest = embedding.reduce((most, value) => Math.max(most, Math.abs(value)), Number.MIN_VALUE);
  const values = Int8Array.from(embedding, (value) => Math.round((value / largest) * SCALE));
  return { values, length: Math.sqrt(dot(values, values)) || 1 };
}

function cosine(a: Vector, b: Vector): number {
  return dot(a.values, b.values) / (a.length * b.length);
}

function dot(a: Int8Array, b: Int8Array): number {
  let sum = 0;
  for (let i = 0, end = Math.min(a.length, b.length); i < end; i++) sum += (a[i] as number) * (b[i] as number);
  return sum;
}
