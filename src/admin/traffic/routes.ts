import type { MetricsRegistry } from '../../telemetry/metrics/durations.ts';
import { type Route, route } from '../api/route.ts';
import { getTraffic, POINTS } from '../schemas/traffic.ts';
import { ALL, add, figuresOf, type Load, noLoad } from './load.ts';
import { bucketBounds } from './reading.ts';
import { KEPT_MS, SAMPLE_MS, type TrafficSamples } from './samples.ts';

const WINDOWS = { '5m': 300_000, '15m': 900_000, '1h': KEPT_MS };
/** The time that every replica gets to write a sample, so that the newest point does not dip. */
const SETTLING_MS = 1000;

export function trafficRoutes(samples: TrafficSamples, metrics: MetricsRegistry): Route[] {
  const seriesOf = (loads: Load[] = Array.from({ length: POINTS }, noLoad)) => {
    const bounds = bucketBounds(metrics);
    const total = loads.reduce((sum, load) => add(sum, load), noLoad());
    return { total: figuresOf(total, bounds), points: loads.map((load) => figuresOf(load, bounds)) };
  };
  return [
    route(getTraffic, async ({ actor, query }) => {
      const windowMs = WINDOWS[query.window];
      const from = Math.floor((Date.now() - SETTLING_MS) / SAMPLE_MS) * SAMPLE_MS - windowMs;
      const stepMs = windowMs / POINTS;
      const loads = await samples.read(from, stepMs, POINTS);
      const visible = [...loads].filter(([name]) => name !== ALL && actor.sees(name));
      const sumAt = (step: number) => visible.reduce((sum, [, each]) => add(sum, each[step] as Load), noLoad());
      const all = actor.onlyServers ? Array.from({ length: POINTS }, (_, step) => sumAt(step)) : loads.get(ALL);
      const servers = visible.map(([name, each]) => ({ name, ...seriesOf(each) }));
      return { from: new Date(from).toISOString(), stepMs, all: seriesOf(all), servers };
    }),
  ];
}
