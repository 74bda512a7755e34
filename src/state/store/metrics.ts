import { Counter, Histogram, type Registry } from 'prom-client';
import { gauge } from '../../telemetry/metrics/gauges.ts';
import type { Store } from './store.ts';

export type StoreMetrics = ReturnType<typeof storeMetrics>;

export function storeMetrics(registry: Registry, store: () => Store | undefined) {
  const registers = [registry];
  gauge(registry, 'portico_store_up', 'Whether the store answers and takes writes.', () =>
    store()?.reachable ? 1 : 0,
  );
  gauge(registry, 'portico_store_full', "Whether the store's memory or disk is full.", () =>
    store()?.problem?.full ? 1 : 0,
  );
  return {
    commands: new Counter({
      name: 'portico_redis_commands_total',
      help: 'Commands sent to Redis.',
      labelNames: ['command'],
      registers,
    }),
    errors: new Counter({
      name: 'portico_store_errors_total',
      help: 'Store operations that failed, or were not tried because the store was unavailable.',
      registers,
    }),
    duration: new Histogram({
      name: 'portico_store_operation_duration_seconds',
      help: 'How long Redis commands and embedded writes took.',
      buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1],
      registers,
    }),
  };
}
