import type { Caller } from '../protocol/call.ts';
import { digest } from '../runtime/digest.ts';
import type { Store } from '../state/store/store.ts';

/** As long as the longest mark that a config may ask for. */
const INDEX_MS = 30 * 86_400_000;

/** A label that a rule puts on a caller and client, and for how many milliseconds. */
export interface Mark {
  readonly label: string;
  readonly for: number;
}

/**
 * The marks of each caller and client, in the store. Each is a record that the store itself expires, so that no
 * replica's clock matters and a short mark never cuts a long one short. An index says which records there may be.
 */
export class Marks {
  constructor(private readonly store: Store) {}

  async add(caller: Caller, marks: readonly Mark[]): Promise<void> {
    const index = indexOf(caller);
    const fields = Object.fromEntries(marks.map((mark) => [fieldOf(mark), mark.label]));
    await Promise.all([
      this.store.putFields(index, fields, INDEX_MS),
      ...marks.map((mark) => this.store.put(`${index}:${fieldOf(mark)}`, mark.label, mark.for)),
    ]);
  }

  async of(caller: Caller): Promise<string[]> {
    const index = indexOf(caller);
    const fields = await this.store.fields(index);
    const labels = await Promise.all([...fields.keys()].map((field) => this.store.get(`${index}:${field}`)));
    return [...new Set(labels.filter((label) => label !== undefined))];
  }
}

function indexOf({ key, client = '' }: Caller): string {
  return `marks:${key}:${digest(client, 12)}`;
}

function fieldOf(mark: Mark): string {
  return `${mark.label}:${mark.for}`;
}
