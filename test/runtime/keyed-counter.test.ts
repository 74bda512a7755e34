import { expect, test } from 'vitest';
import { KeyedCounter } from '../../src/runtime/keyed-counter.ts';

test('a tally keeps what is held while thousands of callers come and go', () => {
  const tally = new KeyedCounter();
  tally.add('steady', 3);
  for (let i = 0; i < 5000; i++) for (const amount of [1, -1]) tally.add(`caller-${i}`, amount);
  expect([tally.of('steady'), tally.of('caller-1'), tally.total]).toEqual([3, 0, 3]);
  expect(tally.counts.size).toBeLessThan(600);
});
