import { Counter, Gauge } from 'prom-client';
import type { UpstreamContext } from '../upstream.ts';

const HELP = {
  portico_server_sessions: 'Sessions and processes of a server that are open on this replica.',
  portico_server_parked_calls: "Calls at a legacy server that wait for their host's answer.",
};

/** One server's series of a gauge that all servers share. */
export function gaugeOf({ name: server, telemetry: { registry } }: UpstreamContext, name: keyof typeof HELP) {
  const registered = registry.getSingleMetric(name) as Gauge | undefined;
  const gauge = registered ?? new Gauge({ name, help: HELP[name], labelNames: ['server'], registers: [registry] });
  return gauge.labels({ server });
}

export function countReplacement({ name: server, telemetry: { registry } }: UpstreamContext): void {
  const name = 'portico_server_sessions_replaced_total';
  const help = 'Times that a caller was told that their process or session had been replaced, and its state lost.';
  const registered = registry.getSingleMetric(name) as Counter | undefined;
  (registered ?? new Counter({ name, help, labelNames: ['server'], registers: [registry] })).inc({ server });
}
