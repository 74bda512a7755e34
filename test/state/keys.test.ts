import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Keys } from '../../src/state/keys.ts';
import { anyText, holds } from '../support/properties.js';

const [OLD, NEW] = ['o'.repeat(32), 'n'.repeat(32)];
const keys = new Keys([OLD]);
const bytes = fc.uint8Array({ maxLength: 200 }).map((array) => Buffer.from(array));

describe('a seal', () => {
  test('opens to the same bytes', () => {
    holds(anyText, bytes, (binding, value) => {
      expect(keys.open('p', binding, keys.seal('p', binding, value))).toEqual(value);
    });
  });

  test('opens under no other purpose, binding or secret', () => {
    holds(anyText, anyText, bytes, (one, other, value) => {
      fc.pre(one !== other);
      expect(keys.open('p', other, keys.seal('p', one, value))).toBeUndefined();
      expect(keys.open(other, 'b', keys.seal(one, 'b', value))).toBeUndefined();
    });
    expect(keys.open('p', '\ud801', keys.seal('p', '\ud800', 'v'))).toBeUndefined();
    expect(new Keys([NEW]).open('p', 'b', keys.seal('p', 'b', 'v'))).toBeUndefined();
  });

  test('has one spelling: no change to it opens', () => {
    holds(bytes, fc.nat(), fc.nat(3), fc.string({ maxLength: 2 }), (value, position, removed, inserted) => {
      const sealed = keys.seal('p', 'b', value);
      const at = position % (sealed.length + 1);
      const altered = sealed.slice(0, at) + inserted + sealed.slice(at + removed);
      fc.pre(altered !== sealed);
      expect(keys.open('p', 'b', altered)).toBeUndefined();
    });
  });

  test('opens at every step of a rotation', () => {
    const steps = [[OLD], [OLD, NEW], [NEW, OLD], [NEW]].map((secrets) => new Keys(secrets));
    for (const [at, after] of steps.slice(1).entries()) {
      expect(String(after.open('p', 'b', steps[at].seal('p', 'b', 'v')))).toBe('v');
      expect(String(steps[at].open('p', 'b', after.seal('p', 'b', 'v')))).toBe('v');
    }
  });
});

test('text that was never sealed does not open, and does not throw', () => {
  holds(
    fc.oneof(
      anyText,
      bytes.map((value) => Buffer.concat([Buffer.of(1), value]).toString('base64url')),
    ),
    (junk) => {
      expect(keys.open('p', 'b', junk)).toBeUndefined();
    },
  );
});

test('a seal neither repeats itself nor shows its value', () => {
  expect(keys.seal('p', 'b', 'v')).not.toBe(keys.seal('p', 'b', 'v'));
  expect(Buffer.from(keys.seal('p', 'b', 'visible'), 'base64url').includes('visible')).toBe(false);
});

test('a seal expires only if it was given a lifetime', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const seals = [keys.seal('p', '', 'v', 1000), keys.seal('p', '', 'v')];
  const opened = () => seals.map((sealed) => keys.open('p', '', sealed)?.toString());
  vi.advanceTimersByTime(999);
  expect(opened()).toEqual(['v', 'v']);
  vi.advanceTimersByTime(1);
  expect(opened()).toEqual([undefined, 'v']);
});

test('derived keys differ by purpose and secret, and digests outlast a rotation', () => {
  const both = new Keys([NEW, OLD]);
  expect(both.derive('a').map((key) => key.length)).toEqual([32, 32]);
  expect(both.derive('a')[1]).toEqual(keys.derive('a')[0]);
  expect(new Set([...both.derive('a'), ...both.derive('b')].map((key) => key.toString('hex'))).size).toBe(4);
  expect(both.digest('a', 'bc')).toBe(keys.digest('a', 'bc'));
  expect(both.digest('a', 'bc')).not.toBe(keys.digest('ab', 'c'));
});
