/** Deleting a key at each call's end would have the map rebuilt all the time, so this many may stay at zero. */
const MAX_IDLE = 512;

/** Counts what each caller holds open. */
export class KeyedCounter {
  total = 0;
  private counts = new Map<string, number>();
  private idle = 0;

  of(key: string): number {
    return this.counts.get(key) ?? 0;
  }

  add(key: string, amount: number): void {
    const before = this.counts.get(key);
    const count = Math.max(0, (before ?? 0) + amount);
    this.total += amount;
    this.counts.set(key, count);
    this.idle += Number(count === 0) - Number(before === 0);
    if (this.idle <= Math.max(MAX_IDLE, this.counts.size / 2)) return;
    const busy = new Map<string, number>();
    for (const [each, held] of this.counts) if (held > 0) busy.set(each, held);
    [this.counts, this.idle] = [busy, 0];
  }
}
