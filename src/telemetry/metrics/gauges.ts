import { Gauge, type Registry } from 'prom-client';

/** A gauge that is read at each scrape, so that it costs calls nothing. */
export function gauge(registry: Registry, name: string, help: string, read: () => number): void {
  new Gauge({
    name,
    help,
    registers: [registry],
    collect() {
      this.set(read());
    },
  });
}

/** The same, with a series for each value of `label` that `read` gives. */
export function gaugeBy(
  label: string,
  registry: Registry,
  name: string,
  help: string,
  read: () => Iterable<readonly [string, number]>,
): void {
  new Gauge({
    name,
    help,
    labelNames: [label],
    registers: [registry],
    collect() {
      this.reset();
      for (const [value, reading] of read()) this.set({ [label]: value }, reading);
    },
  });
}
