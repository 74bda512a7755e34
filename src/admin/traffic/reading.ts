import { isStream } from '../../protocol/methods.ts';
import type { Durations, Labels, MetricsRegistry } from '../../telemetry/metrics/durations.ts';
import { ALL, add, type Load, type Loads, noLoad } from './load.ts';

const SERVED = 'mcp_server_operation_duration_seconds';

/** All that this replica has served since it started, read from the histogram that calls feed anyway. */
export function readLoads(metrics: MetricsRegistry): Loads {
  const loads: Loads = new Map();
  for (const { labels, counts, sum } of served(metrics).all) {
    if (!isTraffic(labels)) continue;
    const calls = counts.reduce((total, count) => total + count);
    const having = (...outcomes: string[]) => (outcomes.includes(labels.outcome ?? '') ? calls : 0);
    const load: Load = [having('rpc_error', 'http_error'), having('tool_error'), Math.round(sum * 1000), ...counts];
    for (const name of labels.server ? [ALL, labels.server] : [ALL]) {
      loads.set(name, add(loads.get(name) ?? noLoad(), load));
    }
  }
  return loads;
}

export function bucketBounds(metrics: MetricsRegistry): readonly number[] {
  return served(metrics).about.buckets;
}

function served(metrics: MetricsRegistry) {
  return metrics.durations.get(SERVED) as Durations<unknown[]>;
}

/** Leaves out subscriptions, which last for hours, and 401s, with which every host's sign-in starts. */
function isTraffic(labels: Labels): boolean {
  return !isStream(labels.mcp_method_name) && labels.http_response_status_code !== '401';
}
