import { expect, test } from 'vitest';
import { CellMap } from '../../src/runtime/cell-map.ts';

test('keeps the latest value of each key until it is deleted', () => {
  const directory = new CellMap<string, number>();
  directory.set('a', 1);
  directory.set('a', 2);
  directory.set('b', 3);
  directory.delete('b');
  directory.delete('never there');
  expect([directory.get('a'), directory.has('b'), directory.get('b')]).toEqual([2, false, undefined]);

  directory.set('b', 4);
  expect(directory.get('b')).toBe(4);
  directory.clear();
  expect([directory.has('a'), directory.has('b')]).toEqual([false, false]);
});
