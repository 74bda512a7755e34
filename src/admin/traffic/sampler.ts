import type { FastifyInstance } from 'fastify';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { readLoads } from './reading.ts';
import { SAMPLE_MS, type TrafficSamples } from './samples.ts';

/** While `listener` is open, shares this replica's traffic. All replicas do so at the same ticks of the clock. */
export function sampleWhileOpen(listener: FastifyInstance, samples: TrafficSamples, telemetry: Telemetry) {
  let timer: NodeJS.Timeout | undefined;
  const missed = (err: unknown) => telemetry.log.debug({ err }, 'A sample could not be shared.');
  const record = (at: number) => samples.record(at, readLoads(telemetry.registry)).catch(missed);
  const start = (at: number) => {
    const end = () => {
      void record(at);
      // A timer may fire a moment early.
      start(Math.round(Date.now() / SAMPLE_MS) * SAMPLE_MS);
    };
    timer = setTimeout(end, at + SAMPLE_MS - Date.now()).unref();
  };
  const tick = () => Math.floor(Date.now() / SAMPLE_MS) * SAMPLE_MS;

  listener.addHook('onListen', async () => start(tick()));
  listener.addHook('onClose', async () => {
    if (timer === undefined) return;
    clearTimeout(timer);
    await record(tick());
  });
}
