import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ListRetry } from '../../src/catalog/fetching/list-retry.ts';
import { NOBODY, ownCall, ownRequest } from '../../src/protocol/call.ts';
import { Fault } from '../../src/protocol/errors.ts';
import { ByteBudget } from '../../src/runtime/byte-budget.ts';
import { Cancellation } from '../../src/runtime/cancellation.ts';

const MINUTE_MS = 60_000;

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test.each([
  ['is revoked', (caller, revoked) => revoked.add(caller)],
  ['expires', (caller) => vi.setSystemTime(caller.expiresAt)],
])("a slow server is no longer asked in a caller's name once their token %s", async (_, lapse) => {
  const offered = vi.fn().mockRejectedValue(new Fault('server_timeout', 'Late.'));
  const reportReturn = vi.fn();
  const revoked = new Set();
  const bus = { topic: () => ({ publish: reportReturn }) };
  const retry = new ListRetry({ offered }, { matches: (caller) => revoked.has(caller) }, bus);
  const server = { name: 'slow', retired: new Cancellation() };
  const caller = { ...NOBODY, key: 'a', token: 'a', expiresAt: Date.now() + 60 * MINUTE_MS };
  const call = { ...ownCall(ownRequest('tools/list'), new ByteBudget(1, 1).reservation('a')), caller };
  const askers = () => [...new Set(offered.mock.calls.map(([, asked]) => asked.caller))];

  retry.leftOut(server, call, new Fault('server_timeout', 'Late.'));
  await vi.advanceTimersByTimeAsync(MINUTE_MS);
  expect(askers()).toEqual([caller]);

  lapse(caller, revoked);
  offered.mockClear().mockResolvedValue(undefined);
  await vi.advanceTimersByTimeAsync(MINUTE_MS);
  expect(askers()).toEqual([NOBODY]);
  expect(reportReturn.mock.calls).toEqual([['slow']]);
});
