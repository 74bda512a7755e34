import { Histogram, type Registry } from 'prom-client';

export type Labels = Record<string, string>;

/** The observations with one set of labels. */
export class Series {
  /** One count for each bucket, not cumulative, and a last one for what lies beyond them. */
  readonly counts: number[];
  sum = 0;

  constructor(
    readonly labels: Labels,
    private readonly buckets: readonly number[],
  ) {
    this.counts = new Array(buckets.length + 1).fill(0);
  }

  observe(seconds: number): void {
    let bucket = 0;
    while (bucket < this.buckets.length && seconds > (this.buckets[bucket] as number)) bucket++;
    (this.counts[bucket] as number)++;
    this.sum += seconds;
  }
}

interface Branch {
  readonly next: Map<unknown, Branch>;
  series?: Series;
}

/**
 * A histogram for the hot path. prom-client's own checks, sorts and joins the labels of every observation; here a series
 * is found by a few `Map` lookups, and labels are written out only for a scrape.
 */
export class Durations<Key extends readonly unknown[]> extends Histogram {
  private readonly root: Branch = { next: new Map() };
  readonly all: Series[] = [];

  constructor(
    registry: Registry,
    readonly about: { name: string; help: string; buckets: number[] },
    private readonly labelsOf: (key: Key) => Labels,
  ) {
    super({ ...about, registers: [registry] });
  }

  /** The series for `key`. A new one is made only while there are fewer than `cap`. */
  series(key: Key, cap: number): Series | undefined {
    let branch = this.root;
    for (const part of key) {
      let next = branch.next.get(part);
      if (next === undefined) {
        if (this.all.length >= cap) return undefined;
        next = { next: new Map() };
        branch.next.set(part, next);
      }
      branch = next;
    }
    if (branch.series === undefined) {
      branch.series = new Series(this.labelsOf(key), this.about.buckets);
      this.all.push(branch.series);
    }
    return branch.series;
  }

  /** Both the registry and the inherited `get` read a histogram through this. */
  async getForPromString() {
    const { name, help, buckets } = this.about;
    const values = this.all.flatMap(({ labels, counts, sum }) => {
      const sample = (suffix: string, value: number, own = {}) => ({
        metricName: name + suffix,
        labels: own,
        sharedLabels: labels,
        value,
      });
      let total = 0;
      const cumulative = counts.map((count, index) => {
        total += count;
        return sample('_bucket', total, { le: buckets[index] ?? '+Inf' });
      });
      return [...cumulative, sample('_sum', sum), sample('_count', total)];
    });
    return { name, help, type: 'histogram', aggregator: 'sum', values };
  }
}
