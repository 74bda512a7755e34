// Preloaded into a gateway. On SIGUSR2 it collects garbage, and writes what the process still holds to stderr.
import { Socket } from 'node:net';
import { queryObjects } from 'node:v8';

const Timeout = setTimeout(() => {}).constructor;

process.on('SIGUSR2', () => {
  globalThis.gc();
  // The buffers that one collection finds dead are still counted until the next.
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const counts = process.env.COUNT_OBJECTS && { timers: queryObjects(Timeout), sockets: queryObjects(Socket) };
  const peakRss = process.resourceUsage().maxRSS * 1024;
  console.error(`vitals ${JSON.stringify({ heap: heapUsed + external, rss, peakRss, ...counts })}`);
});
