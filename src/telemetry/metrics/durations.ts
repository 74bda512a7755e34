import { Registry } from 'prom-client';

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
export class Durations<Key extends readonly unknown[]> {
  private readonly root: Branch = { next: new Map() };
  readonly all: Series[] = [];

  constructor(
    registry: MetricsRegistry,
    readonly about: { name: string; help: string; buckets: number[] },
    private readonly labelsOf: (key: Key) => Labels,
  ) {
    registry.durations.set(about.name, this);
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

  /** The histogram in Prometheus' text format. */
  toText(): string {
    const { name, help, buckets } = this.about;
    let text = `# HELP ${name} ${help}\n# TYPE ${name} histogram\n`;
    for (const { labels, counts, sum } of this.all) {
      const pairs = Object.entries(labels)
        .map(([label, value]) => `${label}="${escapeLabel(value)}"`)
        .join();
      let total = 0;
      for (const [index, count] of counts.entries()) {
        total += count;
        text += `${name}_bucket{le="${buckets[index] ?? '+Inf'}",${pairs}} ${total}\n`;
      }
      text += `${name}_sum{${pairs}} ${sum}\n${name}_count{${pairs}} ${total}\n`;
    }
    return text;
  }
}

/** prom-client's registry, whose scrapes also hold the `Durations`. */
export class MetricsRegistry extends Registry {
  readonly durations = new Map<string, Pick<Durations<never>, 'about' | 'all' | 'toText'>>();

  override async metrics(): Promise<string> {
    return [await super.metrics(), ...Array.from(this.durations.values(), (each) => each.toText())].join('\n');
  }
}

function escapeLabel(value: string): string {
  return value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
}
