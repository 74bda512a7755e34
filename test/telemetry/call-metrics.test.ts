import { Histogram, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { CallRecord } from '../../src/protocol/call.ts';
import { CallMetrics } from '../../src/telemetry/metrics/call-metrics.ts';
import { Durations, MetricsRegistry } from '../../src/telemetry/metrics/durations.ts';

const recordOf = (fields) =>
  Object.assign(new CallRecord('id', '', 'wiki'), { method: 'tools/call', server: 'wiki' }, fields);

test("a scrape reads the same as prom-client's own histogram", async () => {
  const about = { name: 'seconds', help: 'Time.', buckets: [0.1, 1] };
  const [ours, theirs] = [new MetricsRegistry(), new Registry()];
  const durations = new Durations(ours, about, ([tool]) => ({ tool }));
  const histogram = new Histogram({ ...about, labelNames: ['tool'], registers: [theirs] });
  for (const [tool, seconds] of [
    ['a', 0],
    ['a', 0.1],
    ['a', 0.5],
    ['a', 7],
    ['"b"\n\\', 1],
  ]) {
    durations.series([tool], 10).observe(seconds);
    histogram.observe({ tool }, seconds);
  }
  expect((await ours.metrics()).trimStart()).toBe(await theirs.metrics());
});

test('series are capped, and no call goes uncounted', async () => {
  const registry = new MetricsRegistry();
  const metrics = new CallMetrics(registry);
  for (let i = 0; i < 5000; i++) metrics.hostCall(recordOf({ server: `s${i}`, name: `t${i}`, listed: true }), 1);
  const counts = (await registry.metrics()).match(/(?<=^mcp_server_operation_duration_seconds_count\S+ )\d+/gm);
  expect(counts).toHaveLength(2001);
  expect(counts.reduce((sum, value) => sum + Number(value), 0)).toBe(5000);
});

test('overhead is what is left after waiting for the server', async () => {
  const registry = new MetricsRegistry();
  new CallMetrics(registry).hostCall(recordOf({ upstreamMs: 998 }), 1000);
  expect(await registry.metrics()).toContain('portico_overhead_seconds_sum{mcp_method_name="tools/call"} 0.002\n');
});
