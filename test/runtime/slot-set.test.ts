import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SlotSet } from '../../src/runtime/slot-set.ts';

test('a roster holds what a set would, whatever the order of leaving', () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat())), (steps) => {
      const [roster, model, places] = [new SlotSet(), new Set(), []];
      for (const step of steps) {
        const place = step === null ? undefined : places[step % places.length];
        if (place) expect(roster.remove(place)).toBe(model.delete(place.member));
        else {
          model.add(places.length);
          places.push(roster.add(places.length));
        }
      }
      expect(new Set(roster)).toEqual(model);
      expect(roster.size).toBe(model.size);
    }),
  );
});
