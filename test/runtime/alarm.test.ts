import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Alarm } from '../../src/runtime/alarm.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.runAllTimers().useRealTimers());

test('an alarm rings once, when its time has passed since the last reset', () => {
  const ring = vi.fn();
  const alarm = new Alarm(1000, ring);
  vi.advanceTimersByTime(600);
  alarm.reset();
  vi.advanceTimersByTime(999);
  expect(ring).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(ring).toHaveBeenCalledTimes(1);
  vi.advanceTimersByTime(5000);
  expect(ring).toHaveBeenCalledTimes(1);
});

test('an alarm that has rung can be reset', () => {
  const ring = vi.fn(() => alarm.reset());
  const alarm = new Alarm(1000, ring);
  vi.advanceTimersByTime(3000);
  alarm.clear();
  expect(ring).toHaveBeenCalledTimes(3);
});

test.each([0, 500])('an alarm that is cleared after %d ms stays silent, even if it is reset', (ms) => {
  const ring = vi.fn();
  const alarm = new Alarm(1000, ring);
  vi.advanceTimersByTime(ms);
  alarm.clear();
  alarm.reset();
  vi.runAllTimers();
  expect(ring).not.toHaveBeenCalled();
});

test('any number of new alarms share one timer', () => {
  for (let i = 0; i < 100; i++) new Alarm(1000, () => {});
  expect(vi.getTimerCount()).toBe(1);
});
