import type { Registry as Metrics } from 'prom-client';
import { gaugeBy } from '../telemetry/metrics/gauges.ts';
import type { Registry } from './registry.ts';
import type { Server } from './server.ts';

export function registerServerMetrics(registry: Registry, metrics: Metrics): void {
  const gauge = (name: string, help: string, read: (server: Server) => number) =>
    gaugeBy('server', metrics, name, help, () => registry.servers().map((server) => [server.name, read(server)]));
  gauge('portico_server_up', "0 while a server's circuit breaker is open.", (server) =>
    Number(server.health.state !== 'down'),
  );
  gauge('portico_server_calls_in_flight', 'Calls that wait for a server.', (server) => server.inFlight);
}
