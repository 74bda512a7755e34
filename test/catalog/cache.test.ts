import { afterEach, expect, test, vi } from 'vitest';
import { Cache } from '../../src/catalog/cache.ts';
import { lasting } from '../../src/catalog/freshness.ts';
import { NOBODY, ownCall, ownRequest } from '../../src/protocol/call.ts';
import { Fault } from '../../src/protocol/errors.ts';
import { ByteBudget } from '../../src/runtime/byte-budget.ts';

const server = { id: 'wiki', name: 'wiki', upstream: { perCaller: false } };
const reply = { freshness: lasting(0, false), size: 1 };

function lister() {
  const cache = new Cache(2 ** 20, { count: () => 0 });
  const budget = new ByteBudget(2 ** 20, 1);
  return (key, load) => {
    const call = ownCall(ownRequest('tools/list'), budget.reservation(key));
    return cache.fetch(server, { ...call, caller: { ...NOBODY, key, token: key } }, load);
  };
}

afterEach(() => vi.useRealTimers());

test("a caller at their own limit does not fail those who share their request, while the server's fault does", async () => {
  const list = lister();
  const share = (kind) =>
    Promise.allSettled([list('a', () => Promise.reject(new Fault(kind, 'No.'))), list('b', async () => reply)]);
  expect(await share('server_busy')).toMatchObject([{ status: 'rejected' }, { value: reply }]);
  expect(await share('server_unreachable')).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
});

test('a request that is stuck is not shared for ever', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const list = lister();
  list('a', () => new Promise(() => {}));
  vi.advanceTimersByTime(11_000);
  expect(await list('b', async () => reply)).toBe(reply);
});
