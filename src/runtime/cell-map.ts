/**
 * A map for what comes and goes with every call. A `Map` has the flaw that `SlotSet` describes, so each value sits in a
 * cell that is emptied when it leaves, and the outgrown tables keep only the cells.
 */
export class CellMap<Key, Value> {
  private readonly cells = new Map<Key, { value: Value | undefined }>();

  has(key: Key): boolean {
    return this.cells.has(key);
  }

  get(key: Key): Value | undefined {
    return this.cells.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    const cell = this.cells.get(key);
    if (cell) cell.value = value;
    else this.cells.set(key, { value });
  }

  delete(key: Key): void {
    const cell = this.cells.get(key);
    if (cell) cell.value = undefined;
    this.cells.delete(key);
  }

  clear(): void {
    for (const key of this.cells.keys()) this.delete(key);
  }
}
