/** Where a member stands in its roster. */
export interface Slot<T> {
  readonly member: T;
  index: number;
}

/**
 * An unordered set for what comes and goes with every call. A `Set` leaves a trail of outgrown tables, each pointing to
 * the next, and once one of them is in V8's old generation, every call that they held outlives the young collections.
 */
export class SlotSet<T> {
  private readonly places: Slot<T>[] = [];

  get size(): number {
    return this.places.length;
  }

  /** A copy, so members may leave while it is walked. */
  get members(): T[] {
    return this.places.map(({ member }) => member);
  }

  add(member: T): Slot<T> {
    const place = { member, index: this.places.length };
    this.places.push(place);
    return place;
  }

  /** `false` when it had already left. */
  remove(place: Slot<T>): boolean {
    const { places } = this;
    if (places[place.index] !== place) return false;
    const last = places.pop() as Slot<T>;
    if (last !== place) {
      last.index = place.index;
      places[place.index] = last;
    }
    return true;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.members.values();
  }
}
