import type { Figures } from '../schemas/traffic.ts';

/** Call counts and durations for a period. Unlike percentiles, these can be added over time and over replicas. */
export type Load = [errors: number, toolErrors: number, ms: number, ...callsByBucket: number[]];

/** By server, and under `ALL` for the whole gateway. */
export type Loads = Map<string, Load>;

/** No server can have this name. */
export const ALL = '*';

export const noLoad = (): Load => [0, 0, 0];

export function add(sum: Load, load: Load, sign = 1): Load {
  load.forEach((value, index) => {
    sum[index] = (sum[index] ?? 0) + sign * value;
  });
  return sum;
}

/** The difference between two readings of the counters. Servers that had no call are left out. */
export function between(earlier: Loads, later: Loads): Loads {
  const growth = [...later].map(([name, load]) => [name, add([...load], earlier.get(name) ?? noLoad(), -1)] as const);
  return new Map(growth.filter(([, load]) => callsIn(load) > 0));
}

export function callsIn([, , , ...buckets]: Load): number {
  return buckets.reduce((sum, count) => sum + count, 0);
}

/** `bounds` has the upper bound of each bucket but the last, in seconds. */
export function figuresOf(load: Load, bounds: readonly number[]): Figures {
  const [errors, toolErrors, ms, ...buckets] = load;
  const calls = callsIn(load);
  if (calls === 0) return { calls, errors, toolErrors };
  const p95Ms = 1000 * valueAt(0.95 * calls, buckets, bounds);
  return { calls, errors, toolErrors, meanMs: tenths(ms / calls), p95Ms: tenths(p95Ms) };
}

function valueAt(rank: number, buckets: readonly number[], bounds: readonly number[]): number {
  let [lower, left] = [0, rank];
  for (const [index, upper] of bounds.entries()) {
    const count = buckets[index] ?? 0;
    if (left <= count) return lower + ((upper - lower) * left) / count;
    [lower, left] = [upper, left - count];
  }
  return lower;
}

function tenths(value: number): number {
  return Math.round(value * 10) / 10;
}
