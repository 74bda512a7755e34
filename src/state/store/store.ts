import type { Reservation, Settlement } from './quota.ts';

/** Milliseconds, or `keep` for what the record has left. Without one, a record is durable. */
export type Lifetime = number | 'keep';

/** A conditional change to one field of a map. `undefined` means absent. */
export interface FieldSwap {
  readonly key: string;
  readonly field: string;
  readonly expected: string | undefined;
  readonly next: string | undefined;
}

/** Why the store cannot be used. */
export interface StoreProblem {
  /** Its memory or disk is full. */
  readonly full: boolean;
  /** In the store's own words, for operators. */
  readonly reason: string;
}

/**
 * What replicas share. Values are text. Every method throws the `unavailable` fault, quickly, when the store cannot
 * answer, and no command is ever sent twice.
 */
export interface Store {
  get(key: string): Promise<string | undefined>;
  /** Without `ttlMs` the record is durable. */
  put(key: string, value: string, ttlMs?: number): Promise<void>;
  delete(key: string): Promise<void>;
  /** Reads and deletes in one step, so that only one reader ever gets the value. */
  take(key: string): Promise<string | undefined>;
  /** Writes `next` only if the record is `expected`. On either side, `undefined` means absent. */
  swap(key: string, expected: string | undefined, next: string | undefined, ttlMs?: Lifetime): Promise<boolean>;
  /** The keys that start with `prefix`. It walks the whole store, so it is for admin work and never for a call. */
  keys(prefix: string): AsyncIterable<string>;

  /** The fields of a record that is a map. An absent record is an empty map. */
  fields(key: string): Promise<Map<string, string>>;
  /** Sets fields, and deletes those given as `undefined`, in one step. `ttlMs` renews the whole map. */
  putFields(key: string, fields: Record<string, string | undefined>, ttlMs?: number): Promise<void>;
  /** Swaps a field and, only if that succeeds, sets `stamp` in the same step. Both keys need the same `{tag}`. */
  swapField(swap: FieldSwap, stamp: { key: string; field: string; value: string }): Promise<boolean>;

  /** Settles many counts in one step. It needs at least one claim, and no two with the same key. */
  reserve(reservation: Reservation): Promise<Settlement>;

  /** Reaches the replicas that are listening now, this one included. It may be lost. `false`: no one received it. */
  publish(channel: string, message: Buffer): Promise<boolean>;
  /** Holds across reconnections, until the returned function is called. That resolves after the last message. */
  subscribe(channel: string, listener: (message: Buffer) => void): () => Promise<void>;

  /** What and where it is, and what about its set-up could lose state. */
  describe(): Promise<{ summary: string; warnings: string[] }>;
  readonly problem: StoreProblem | undefined;
  /** Whether there is no `problem`: the store answers, and takes writes. */
  readonly reachable: boolean;
  close(): Promise<void>;
}
