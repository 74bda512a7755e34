import { Registry } from 'prom-client';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { LoadShedding } from '../../src/ingress/http/load-shedding.ts';

let now, shedding, registry, warn, response;

beforeEach(() => {
  now = 0;
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'setImmediate'] });
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  vi.spyOn(performance, 'nodeTiming', 'get').mockReturnValue({ idleTime: 0 });
  [registry, warn] = [new Registry(), vi.fn()];
  response = { req: { resume() {} }, writeHead: vi.fn(() => response), end: vi.fn() };
  shedding = new LoadShedding(250, { registry, log: { warn } });
});
afterEach(() => {
  shedding.close();
  vi.restoreAllMocks();
  vi.useRealTimers();
});

/** One turn of the event loop, in which each request that is admitted takes `ms`. Returns how many were refused. */
function turn(requests, ms) {
  let refused = 0;
  for (let i = 0; i < requests; i++) {
    if (shedding.refuses(response)) refused++;
  }
  now += (requests - refused) * ms;
  vi.advanceTimersByTime(50);
  return refused;
}
const turns = (count, requests, ms) => Array.from({ length: count }, () => turn(requests, ms));

test('one long pause and its backlog shed nothing', () => {
  expect([turn(100, 50), turn(1000, 1), ...turns(5, 100, 1)]).toEqual(Array(7).fill(0));
});

test('a machine that is slow with few requests sheds nothing', () => {
  expect(turns(10, 20, 100)).toEqual(Array(10).fill(0));
});

test('lasting overload is shed with 503 and Retry-After, while each turn still admits its share', async () => {
  expect(turns(6, 4000, 0.125)).toEqual([0, 0, 0, 3968, 3940, 3940]);
  expect(response.writeHead).toHaveBeenLastCalledWith(503, expect.arrayContaining(['retry-after', '1']));
  expect(JSON.parse(response.end.mock.lastCall[0]).error.message).toContain('did not run the call');
  expect(await registry.metrics()).toContain('portico_shed_requests_total 11848');
  expect(warn).toHaveBeenCalledTimes(1);
});

test('calls that fill the loop only to find their server full are shed before they are read', () => {
  const wasteful = () => {
    for (let i = 0; i < 100; i++) shedding.noteServerBusy();
    return turn(200, 0.125);
  };
  expect(Array.from({ length: 6 }, wasteful).at(-1)).toBe(140);
});

test('refusals go out at a bounded pace, and all of them in the end', () => {
  const refused = turns(6, 4000, 0.125).reduce((a, b) => a + b);
  expect(response.end).toHaveBeenCalledTimes(3 * 32);
  turns(240, 40, 0.125);
  expect(response.end.mock.calls.length).toBeGreaterThanOrEqual(refused);
});

test('a burst is served whole again once the overload is over', () => {
  turns(4, 4000, 0.125);
  turns(240, 40, 0.125);
  expect(turn(4000, 0.125)).toBe(0);
});
