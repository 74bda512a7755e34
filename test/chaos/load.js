import { setTimeout as sleep } from 'node:timers/promises';
import { stoppable } from '../support/cleanup.js';
import { until } from '../support/until.js';

const MAX_CALLS = 200_000;

/** Quick calls, calls that last a while, and calls that stop to ask their host something. */
export function mixedCall(host, turn) {
  if (turn % 5 === 4) return host.call('ask');
  return host.call('work', { ms: turn % 5 === 2 ? 700 : 5 });
}

/** Each host makes one call after another until `stop`, which resolves with them all. */
export function startLoad(hosts, { call = mixedCall, pauseMs = 20 } = {}) {
  const calls = [];
  const servedAt = new Map();
  let running = true;
  const loops = hosts.map(async (host, first) => {
    for (let turn = first; running && calls.length < MAX_CALLS; turn++) {
      const made = await call(host, turn);
      calls.push(made);
      if (!made.problem) servedAt.set(host, made.startedAt);
      await sleep(pauseMs);
    }
  });
  return {
    calls,
    /** Resolves, with the milliseconds that it took, once each of `some` has made a new call that worked. */
    async served(some = hosts) {
      const from = performance.now();
      const last = () => calls.findLast(({ problem }) => problem)?.problem;
      await until(
        () => some.every((host) => servedAt.get(host) > from),
        () => `every host to be served. The last failure: ${last()}`,
      );
      return performance.now() - from;
    },
    stop: stoppable(async () => {
      running = false;
      await Promise.all(loops);
      return calls;
    }),
  };
}

/** Runs `action(index)` `count` times, `width` at a time. */
export async function repeat(count, width, action) {
  let next = 0;
  const work = async () => {
    while (next < count) await action(next++);
  };
  await Promise.all(Array.from({ length: width }, work));
}
