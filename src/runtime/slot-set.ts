/** A member's position in its set. */
export interface Slot<T> {
  readonly member: T;
  index: number;
}

/**
 * An unordered set for what comes and goes with every call. A `Set` leaves a trail of outgrown tables, each pointing to
 * the next, and once one of them is in V8's old generation, every call that they held outlives the young collections.
 */
export class SlotSet<T> {
  private readonly slots: Slot<T>[] = [];

  get size(): number {
    return this.slots.length;
  }

  /** A copy, so members may leave while it is walked. */
  get members(): T[] {
    return this.slots.map(({ member }) => member);
  }

  add(member: T): Slot<T> {
    const slot = { member, index: this.slots.length };
    this.slots.push(slot);
    return slot;
  }

  /** `false` when it had already left. */
  remove(slot: Slot<T>): boolean {
    const { slots } = this;
    if (slots[slot.index] !== slot) return false;
    const last = slots.pop() as Slot<T>;
    if (last !== slot) {
      last.index = slot.index;
      slots[slot.index] = last;
    }
    return true;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.members.values();
  }
}
