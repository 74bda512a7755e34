import type { Store } from '../../state/store/store.ts';
import { add, between, callsIn, type Load, type Loads, noLoad } from './load.ts';

export const SAMPLE_MS = 5000;
export const KEPT_MS = 3_600_000;
/** Samples are kept in one map for each period, so that an hour takes few reads and old ones expire by themselves. */
const PERIOD_MS = 300_000;
const MAX_SERVERS = 200;
const MAX_UNSENT = 120;

interface Sample {
  readonly at: number;
  readonly field: string;
  readonly text: string;
}

/** The last hour's traffic. Each replica writes only its own samples, and a reader adds them up. */
export class TrafficSamples {
  private last: Loads = new Map();
  private taken = 0;
  private unsent: Sample[] = [];

  constructor(
    private readonly store: Store,
    private readonly replica: string,
  ) {}

  /** Stores the growth of `totals` as a sample for `at`. If the store is unavailable it throws, and retries next time. */
  async record(at: number, totals: Loads): Promise<void> {
    const busiest = [...between(this.last, totals)].sort(([, a], [, b]) => callsIn(b) - callsIn(a));
    this.last = totals;
    if (busiest.length > 0) {
      const text = JSON.stringify(busiest.slice(0, MAX_SERVERS + 1).map(([name, load]) => [name, trimmed(load)]));
      this.unsent = [...this.unsent, { at, field: `${at} ${this.replica} ${this.taken++}`, text }].slice(-MAX_UNSENT);
    }
    // A field names one sample, so sending it twice counts it once.
    for (const sample of this.unsent) {
      await this.store.putFields(keyOf(sample.at), { [sample.field]: sample.text }, KEPT_MS + PERIOD_MS);
      this.unsent = this.unsent.filter((each) => each !== sample);
    }
  }

  /** For each server that had calls, `count` loads of `stepMs` each, starting at `from`. */
  async read(from: number, stepMs: number, count: number): Promise<Map<string, Load[]>> {
    const keys = new Set(Array.from({ length: count + 1 }, (_, step) => keyOf(from + step * stepMs)));
    const periods = await Promise.all([...keys].map((key) => this.store.fields(key)));
    const series = new Map<string, Load[]>();
    for (const [field, text] of periods.flatMap((period) => [...period])) {
      const step = Math.floor((Number.parseInt(field, 10) - from) / stepMs);
      if (step < 0 || step >= count) continue;
      for (const [name, load] of JSON.parse(text) as [string, Load][]) {
        const loads = series.get(name) ?? Array.from({ length: count }, noLoad);
        add(loads[step] as Load, load);
        series.set(name, loads);
      }
    }
    return series;
  }
}

function keyOf(at: number): string {
  return `traffic:${Math.floor(at / PERIOD_MS)}`;
}

function trimmed(load: Load): number[] {
  return load.slice(0, load.findLastIndex((value) => value !== 0) + 1);
}
