import { expect, test } from 'vitest';
import { ALL, callsIn, figuresOf } from '../../src/admin/traffic/load.ts';
import { bucketBounds, readLoads } from '../../src/admin/traffic/reading.ts';
import { TrafficSamples } from '../../src/admin/traffic/samples.ts';
import { CallRecord } from '../../src/protocol/call.ts';
import { CallMetrics } from '../../src/telemetry/metrics/call-metrics.ts';
import { MetricsRegistry } from '../../src/telemetry/metrics/durations.ts';

function replica() {
  const registry = new MetricsRegistry();
  const metrics = new CallMetrics(registry);
  const serve = (times, ms, fields = {}) => {
    const record = Object.assign(new CallRecord('', '', ''), { server: 'wiki', method: 'tools/call' }, fields);
    for (let call = 0; call < times; call++) metrics.hostCall(record, ms);
  };
  return { serve, loads: () => readLoads(registry), bounds: bucketBounds(registry) };
}

/** It can apply a write and still fail, as a Redis that answers too late does. */
function flakyStore() {
  const maps = new Map();
  const store = {
    failing: false,
    fields: async (key) => new Map(Object.entries(maps.get(key) ?? {})),
    async putFields(key, fields) {
      maps.set(key, { ...maps.get(key), ...fields });
      if (store.failing) throw new Error('timed out');
    },
  };
  return store;
}

test('figures tell failures from tool errors, and leave out subscriptions and sign-in challenges', () => {
  const { serve, loads, bounds } = replica();
  serve(90, 4);
  serve(6, 150, { outcome: 'rpc_error' });
  serve(4, 150, { outcome: 'tool_error' });
  serve(5, 3_600_000, { method: 'subscriptions/listen' });
  serve(5, 1, { status: 401, outcome: 'http_error' });
  expect(figuresOf(loads().get(ALL), bounds)).toEqual({
    calls: 100,
    errors: 6,
    toolErrors: 4,
    meanMs: 18.6,
    p95Ms: 150,
  });
});

test("the percentile is of all replicas' calls together", async () => {
  const [store, busy, slow] = [flakyStore(), replica(), replica()];
  busy.serve(99, 4);
  slow.serve(1, 4000);
  await new TrafficSamples(store, 'a').record(0, busy.loads());
  await new TrafficSamples(store, 'b').record(0, slow.loads());
  const [load] = (await new TrafficSamples(store, 'c').read(0, 5000, 1)).get('wiki');
  expect(figuresOf(load, busy.bounds)).toMatchObject({ calls: 100, p95Ms: 9.6 });
});

test('samples from an outage arrive later, once each and at their own time', async () => {
  const [store, { serve, loads }] = [flakyStore(), replica()];
  const history = new TrafficSamples(store, 'a');
  store.failing = true;
  for (const at of [295_000, 300_000]) {
    serve(3, 4);
    await expect(history.record(at, loads())).rejects.toThrow('timed out');
  }
  store.failing = false;
  serve(1, 4);
  await history.record(305_000, loads());
  expect((await history.read(290_000, 5000, 5)).get(ALL).map(callsIn)).toEqual([0, 3, 3, 1, 0]);
});
